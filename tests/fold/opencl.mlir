// Every result that `fold` can know is exact, and is named in its comment.
spirv.module Physical64 OpenCL requires #spirv.vce<v1.0, [Kernel, Addresses, Vector16, Float16], []> {
  spirv.func @scalars(%gain : f32) -> f32 "None" {
    %start = spirv.Constant -6.25 : f32
    %size = spirv.CL.fabs %start : f32 // 6.25
    %root = spirv.CL.sqrt %size : f32 // 2.5
    %low = spirv.CL.floor %root : f32 // 2.0
    %high = spirv.CL.ceil %root : f32 // 3.0
    %cube = spirv.CL.pow %low, %high : f32 // 8.0
    %twice = spirv.FAdd %cube, %cube : f32 // 16.0
    %quarter = spirv.CL.rsqrt %twice : f32 // 0.25
    %four = spirv.CL.fma %quarter, %cube, %low : f32 // 4.0
    %zero = spirv.FSub %four, %four : f32 // 0.0
    %one = spirv.CL.exp %zero : f32 // 1.0
    %log = spirv.CL.log %one : f32 // 0.0
    %sin = spirv.CL.sin %log : f32 // 0.0
    %erf = spirv.CL.erf %sin : f32 // 0.0
    %cos = spirv.CL.cos %erf : f32 // 1.0
    %most = spirv.CL.fmax %cos, %high : f32 // 3.0
    %least = spirv.CL.fmin %most, %root : f32 // 2.5
    %half = spirv.FConvert %least : f32 to f16 // 2.5
    %whole = spirv.ConvertFToS %start : f32 to i32 // -6
    %less = spirv.FOrdLessThan %low, %high : f32 // true
    %scaled = spirv.FMul %least, %gain : f32
    spirv.ReturnValue %scaled : f32
  }
  spirv.func @integers() -> i32 "None" {
    %start = spirv.Constant -9 : i32
    %size = spirv.CL.s_abs %start : i32 // 9
    %a = spirv.CL.s_max %start, %size : i32 // 9
    %b = spirv.CL.u_max %start, %size : i32 // -9
    %c = spirv.CL.s_min %a, %b : i32 // -9
    %d = spirv.CL.u_min %a, %c : i32 // 9
    spirv.ReturnValue %d : i32
  }
  spirv.func @vectors() -> vector<16xf32> "None" {
    %pair = spirv.Constant dense<[-1.5, 0.5]> : vector<2xf32>
    %floors = spirv.CL.floor %pair : vector<2xf32> // dense<[-2.0, 0.0]>
    %wide = spirv.Constant dense<2.25> : vector<16xf32>
    %roots = spirv.CL.sqrt %wide : vector<16xf32> // dense<1.5>
    spirv.ReturnValue %roots : vector<16xf32>
  }
}
