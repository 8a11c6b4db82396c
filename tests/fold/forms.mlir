// One operation for each way to spell types, operands and attributes. The comments name the results.
!pair = vector<2xf32>
!same = !pair
#half = 0.5 : f32
#alias = #half
#finite = #arith.fastmath<nnan, ninf>

func.func @forms() {
  %half = arith.constant #alias
  %three = arith.constant {note = [#peer.url<http://a>, {value = 4.0 : f32}]} 3.0 : f32
  %double = arith.constant 3.0
  %two = "arith.constant"() {tag = array<i32: 1, 2>, value = 2 : i32} : () -> i32
  %pair = "arith.constant"() <{value = dense<[1.0, -2.0]> : !same}> : () -> !pair
  %yes = arith.constant true

  %0 = arith.addf %half, %three#0 fastmath<nnan,ninf> : f32 // 3.5
  %1:1 = arith.negf %0 {fastmath = #finite} : f32 // -3.5
  %2 = arith.truncf %double : f64 to f16 // 3.0
  %3 = arith.truncf %0 downward : f32 to f4E2M1FN // 3.0
  %4 = arith.truncf %0 upward fastmath<none> : f32 to f4E2M1FN // 4.0
  %5 = arith.truncf %1 {roundingmode = 3 : i32} : f32 to f4E2M1FN // -3.0
  %6 = arith.truncf %1 {"roundingmode" = 0x1 : i32} : f32 to f4E2M1FN // -4.0
  %7 = arith.cmpf olt, %half, %three : f32 // true
  %8 = arith.cmpf "ogt", %half, %three : f32 // false
  %9 = math.absf %pair : !pair // dense<[1.0, 2.0]>
  %10 = arith.cmpf oeq, %pair, %9 : !pair // dense<[true, false]>
  %11 = arith.negf %pair : vector<2xf32> // dense<[-1.0, 2.0]>
  %12 = arith.select %10, %11, %pair : vector<2xi1>, !pair // dense<[-1.0, -2.0]>
  %13 = arith.select %yes, %11, %pair : !pair // dense<[-1.0, 2.0]>
  %14 = math.fpowi %three, %two : f32, i32 // 9.0
  %15 = math.clampf %14 to [%half, %three] : f32 // 3.0
  %16 = math.isnan %pair : !pair // dense<false>
  %17 = arith.bitcast %half : f32 to i32 // 1056964608
  %18 = arith.sitofp %two : i32 to f8E8M0FNU // 2.0
  %19 = arith.scaling_extf %3, %18 : f4E2M1FN, f8E8M0FNU to f32 // 6.0
  %20 = arith.scaling_truncf %three, %18 toward_zero : f32, f8E8M0FNU to f4E2M1FN // 1.5

  %z = complex.constant [3.0 : f32, 4.0 : f32] : complex<f32>
  %w = "complex.constant"() <{value = [0.0 : f32, 1.0 : f32]}> : () -> complex<f32>
  %21 = complex.abs %z : complex<f32> // 5.0
  %22 = complex.mul %z, %w : complex<f32> // [-4.0 : f32, 3.0 : f32]
  %23 = complex.re %22 : complex<f32> // -4.0
  %24 = complex.create %half, %23 : complex<f32> // [0.5 : f32, -4.0 : f32]

  %scalable = arith.constant dense<4.0> : vector<[4]xf16>
  %25 = math.sqrt %scalable : vector<[4]xf16> // dense<2.0>
  %bytes = arith.constant dense<"0x3840"> : tensor<2xf8E4M3FN>
  %26 = arith.extf %bytes : tensor<2xf8E4M3FN> to tensor<2xbf16> // dense<[1.0, 2.0]>
  %huge = arith.constant dense<1.0> : tensor<1000000x1000000xf32>
  %27 = arith.addf %huge, %huge : tensor<1000000x1000000xf32> // dense<2.0>
  return
}
