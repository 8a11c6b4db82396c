// A dequantizing kernel whose scales are known. `everyfloat fold` leaves only what depends on an argument.
!row = tensor<4xf32>

func.func @dequantize(%weights: tensor<4xf8E4M3FN>, %steps: index) -> (!row, f8E4M3FN) {
  %amax = arith.constant 12.5 : f32
  %largest = arith.constant 448.0 : f32
  %scale = arith.divf %amax, %largest : f32
  %stored = arith.truncf %scale toward_zero : f32 to f8E4M3FN

  %variance = arith.constant dense<[1.0, 4.0, 16.0, 0.25]> : !row
  %gain = math.rsqrt %variance : !row  // exact
  %wide = arith.extf %weights : tensor<4xf8E4M3FN> to !row

  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %result = scf.for %i = %c0 to %steps step %c1 iter_args(%row = %wide) -> !row {
    %square = arith.mulf %gain, %gain : !row
    %next = arith.mulf %row, %square : !row
    scf.yield %next : !row
  }
  return %result, %stored : !row, f8E4M3FN
}
