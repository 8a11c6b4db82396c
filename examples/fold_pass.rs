//! A constant-folding pass over a small SSA form, built on `Folder`.
//!
//! ```text
//! cargo run --example fold_pass
//! ```

use everyfloat::{Attributes, Constant, Error, Folder, Round, Type};

/// An instruction's place in the program, which names its result.
type Value = usize;

enum Instruction {
    Argument(Type),
    Constant(Constant),
    Operation { name: &'static str, attributes: Attributes, operands: Vec<Value>, result: Type },
}

#[derive(Default)]
struct Program {
    instructions: Vec<Instruction>,
}

impl Program {
    fn push(&mut self, instruction: Instruction) -> Value {
        self.instructions.push(instruction);
        self.instructions.len() - 1
    }

    fn operation(&mut self, name: &'static str, attributes: Attributes, operands: &[Value], result: &Type) -> Value {
        self.push(Instruction::Operation { name, attributes, operands: operands.to_vec(), result: result.clone() })
    }

    fn constant(&self, value: Value) -> Option<Constant> {
        if let Instruction::Constant(constant) = &self.instructions[value] { Some(constant.clone()) } else { None }
    }

    /// The pass. Operands come before their uses, so one sweep folds whole chains.
    fn fold_constants(&mut self, folder: Folder) {
        for value in 0..self.instructions.len() {
            let Instruction::Operation { name, attributes, operands, result } = &self.instructions[value] else {
                continue;
            };
            let Some(constants) = operands.iter().map(|&it| self.constant(it)).collect::<Option<Vec<_>>>() else {
                continue;
            };
            match folder.fold_with(name, *attributes, &constants, result) {
                Ok(folded) => {
                    println!("// folded %{value}, {name}; flags: {}", folded.flags);
                    self.instructions[value] = Instruction::Constant(folded.value);
                }
                Err(declined) => println!("// kept %{value}, {name}: {declined}"),
            }
        }
    }

    fn print(&self) {
        for (value, instruction) in self.instructions.iter().enumerate() {
            match instruction {
                Instruction::Argument(ty) => println!("%{value} = argument : {ty}"),
                Instruction::Constant(constant) => println!("%{value} = constant {constant}"),
                Instruction::Operation { name, operands, result, .. } => {
                    let operands: Vec<String> = operands.iter().map(|operand| format!("%{operand}")).collect();
                    println!("%{value} = {name} {} : {result}", operands.join(", "));
                }
            }
        }
    }
}

fn main() -> Result<(), Error> {
    let (singles, fp8): (Type, Type) = ("tensor<4xf32>".parse()?, "tensor<4xf8E4M3FN>".parse()?);
    let (plain, toward_zero) = (Attributes::new(), Attributes::new().with_rounding(Round::TowardZero));

    let mut program = Program::default();
    let input = program.push(Instruction::Argument(fp8.clone()));
    let weights =
        program.push(Instruction::Constant(Constant::from_floats(singles.clone(), &[0.1_f32, -2.0, 30.0, 100.0])?));
    let variance = program.push(Instruction::Constant("dense<0.25> : tensor<4xf32>".parse()?));
    let scale = program.operation("math.rsqrt", plain, &[variance], &singles);
    let scaled = program.operation("arith.mulf", plain, &[weights, scale], &singles);
    let narrow = program.operation("arith.truncf", toward_zero, &[scaled], &fp8);
    program.operation("arith.mulf", plain, &[input, narrow], &fp8);
    program.operation("arith.fptosi", plain, &[scaled], &"tensor<4xi8>".parse()?);

    program.fold_constants(Folder::new());
    program.print();
    Ok(())
}
