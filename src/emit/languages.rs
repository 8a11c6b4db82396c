//! How each language spells a program.
//!
//! In these tables `{a}`, `{b}` and `{c}` are operands. `{source}` and `{target}` are the widths of the codes, `{input}` and
//! `{output}` those of the integers that hold them, and `{word}` that of a word.

use alloc::format;
use alloc::string::String;

use super::program::Program;
use super::step::{Operator, Value};
use crate::keyword::keyword_enum;

keyword_enum! {
    /// A language to print a program in.
    pub enum Language as "language" {
        /// An inline function that is C99, C++ and CUDA.
        C = "c",
        /// A `func.func` of `arith` operations, and `math.ctlz`.
        Mlir = "mlir",
        /// A `triton.jit` function, on a block of integers.
        Triton = "triton",
        /// A combinational module, which can be synthesized.
        SystemVerilog = "systemverilog",
    }
}

impl Language {
    pub(super) fn spelling(self) -> &'static Spelling {
        [&C, &MLIR, &TRITON, &SYSTEMVERILOG][self as usize]
    }
}

pub(super) struct Spelling {
    pub comment: &'static str,
    /// The whole text, which must define `code`.
    pub function: &'static str,
    /// The second parameter, and the line that defines `noise` from it.
    pub random: [&'static str; 2],
    /// The helper for `Operator::LeadingZeros`.
    pub leading_zeros: &'static str,
    /// The types of a word and of a truth value.
    pub types: [&'static str; 2],
    /// The line that gives the name `{a}` to the expression `{b}`.
    pub line: &'static str,
    /// What comes before the name of a value.
    pub sigil: &'static str,
    /// A constant beside a word, and one that must state its type.
    pub constants: [&'static str; 2],
    /// Whether an operand may be an expression. If not, each constant has a declaration.
    pub nests: bool,
    pub declaration: &'static str,
    /// In the order of `Operator::ALL`.
    operators: [&'static str; Operator::ALL.len()],
    /// The names that a function cannot have. `*` stands for any start or any end.
    reserved: &'static str,
    /// Mends what a table cannot say.
    pub tidy: fn(String, &Program) -> String,
}

impl Spelling {
    pub fn of(&self, operator: Operator) -> &'static str {
        self.operators[operator as usize]
    }

    pub fn reserves(&self, name: &str) -> bool {
        self.reserved.split_whitespace().any(|word| match word.split_once('*') {
            Some((start, end)) => name.starts_with(start) && name.ends_with(end),
            None => name == word,
        })
    }
}

/// The spellings of a language with C's operators, which differ only in the last few.
const fn like_c([min, max, not, select, zeros]: [&'static str; 5]) -> [&'static str; Operator::ALL.len()] {
    let [add, sub, and, or, xor] = ["{a} + {b}", "{a} - {b}", "{a} & {b}", "{a} | {b}", "{a} ^ {b}"];
    [add, sub, and, or, xor, "{a} << {b}", "{a} >> {b}", min, max, "{a} == {b}", "{a} < {b}", not, select, zeros]
}

const TERNARY: [&str; Operator::ALL.len()] =
    like_c(["{a} < {b} ? {a} : {b}", "{a} > {b} ? {a} : {b}", "!{a}", "{a} ? {b} : {c}", "{name}_leading_zeros({a})"]);

static C: Spelling = Spelling {
    comment: "//",
    function: "\
{comment}

#ifdef __CUDACC_RTC__
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t;
typedef unsigned long long uint64_t;
#else
#include <stdint.h>
#endif
{helper}
#ifdef __CUDACC__
__host__ __device__
#endif
static inline uint{output}_t {name}(uint{input}_t x{random_parameter}) {
    const uint{word}_t code = x;
{read_random}{body}    return (uint{output}_t){result};
}
",
    random: [", uint32_t random", "    const uint{word}_t noise = random;\n"],
    leading_zeros: "
#ifdef __CUDACC__
__host__ __device__
#endif
static inline uint{word}_t {name}_leading_zeros(uint{word}_t x) {
#if defined(__CUDA_ARCH__)
    return (uint{word}_t)__clzll((long long)x) - (64 - {word});
#elif defined(__GNUC__)
    return x == 0 ? {word} : (uint{word}_t)__builtin_clzll(x) - (64 - {word});
#else
    uint{word}_t count = 0;
    for (int bit = 0; bit < {word}; bit++) count += (x >> bit) == 0;
    return count;
#endif
}
",
    types: ["uint{word}_t", "int"],
    line: "    const {type} {a} = {b};\n",
    sigil: "",
    constants: ["{a}{suffix}", "{a}{suffix}"],
    nests: true,
    declaration: "",
    operators: TERNARY,
    reserved: "_* *_t INT*_MAX INT*_MIN INT*_C UINT*_MAX UINT*_C SIZE_MAX alignas alignof and and_eq asm auto bitand bitor bool \
        break case catch char class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit \
        continue decltype default delete do double dynamic_cast else enum explicit export extern false float for friend \
        goto if inline int long main mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected \
        public register reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast \
        struct switch template this thread_local throw true try typedef typeid typename typeof typeof_unqual union \
        unsigned using virtual void volatile while xor xor_eq",
    tidy: |mut text, program| {
        // A compiler warns of a variable that nothing reads.
        for (value, name) in [(Value::Code, "code"), (Value::Random, "noise")] {
            if !program.steps().iter().any(|step| step.operands().contains(&value)) {
                text = text.replace(&format!("const uint{}_t {name} = ", program.word_bits()), "(void)");
            }
        }
        text.replace("{suffix}", if program.word_bits() == 32 { "u" } else { "ull" })
    },
};

static MLIR: Spelling = Spelling {
    comment: "//",
    function: "\
{comment}
func.func @{name}(%x: i{source}{random_parameter}) -> i{target} {
  %code = arith.extui %x : i{source} to i{word}
{read_random}{body}  %y = arith.trunci {result} : i{word} to i{target}
  return %y : i{target}
}
",
    random: [", %random: i32", "  %noise = arith.extui %random : i32 to i{word}\n"],
    leading_zeros: "",
    types: ["i{word}", "i1"],
    line: "  %{a} = {b}\n",
    sigil: "%",
    constants: ["%c{a}", "%c{a}"],
    nests: false,
    declaration: "  {a} = arith.constant 0x{hex} : i{word}\n",
    operators: [
        "arith.addi {a}, {b} : {type}",
        "arith.subi {a}, {b} : {type}",
        "arith.andi {a}, {b} : {type}",
        "arith.ori {a}, {b} : {type}",
        "arith.xori {a}, {b} : {type}",
        "arith.shli {a}, {b} : {type}",
        "arith.shrui {a}, {b} : {type}",
        "arith.minui {a}, {b} : {type}",
        "arith.maxui {a}, {b} : {type}",
        "arith.cmpi eq, {a}, {b} : i{word}",
        "arith.cmpi ult, {a}, {b} : i{word}",
        "arith.xori {a}, %true : i1",
        "arith.select {a}, {b}, {c} : {type}",
        "math.ctlz {a} : {type}",
    ],
    reserved: "",
    tidy: |mut text, program| {
        // MLIR extends and truncates only to another width.
        let same = format!(" : i{0} to i{0}", program.word_bits());
        for line in text.clone().lines().filter(|line| line.ends_with(&same)) {
            text = text.replace(line, &line.replace("extui", "bitcast").replace("trunci", "bitcast"));
        }
        if text.contains("%true") {
            text.replace("  %code =", "  %true = arith.constant true\n  %code =")
        } else {
            text
        }
    },
};

static TRITON: Spelling = Spelling {
    comment: "#",
    function: "\
{comment}

import triton
import triton.language as tl
{helper}

@triton.jit
def {name}(x{random_parameter}):
    code = x.to(tl.uint{input}).to(tl.uint{word})
{read_random}{body}    return (tl.zeros_like(code) | {result}).to(tl.uint{output})
",
    random: [", random", "    noise = random.to(tl.uint32).to(tl.uint{word})\n"],
    leading_zeros: "

@triton.jit
def {name}_leading_zeros(x):
    count = tl.zeros_like(x) + {word}
    for level in tl.static_range(1, 7):
        high = x >> ({word} >> level)
        count = tl.where(high != 0, count - ({word} >> level), count)
        x = tl.where(high != 0, high, x)
    return count - x
",
    types: ["", ""],
    line: "    {a} = {b}\n",
    sigil: "",
    constants: ["{a}", "tl.full((), {a}, tl.uint{word})"],
    nests: true,
    declaration: "",
    operators: like_c([
        "tl.minimum({a}, {b})",
        "tl.maximum({a}, {b})",
        "{a} == 0",
        "tl.where({a}, {b}, {c})",
        "{name}_leading_zeros({a})",
    ]),
    reserved: "tl triton False None True and as assert async await break class continue def del elif else except finally for \
        from global if import in is lambda nonlocal not or pass raise return try while with yield",
    tidy: |text, _| text.replace("(tl.zeros_like(code) | result)", "result"),
};

static SYSTEMVERILOG: Spelling = Spelling {
    comment: "//",
    function: "\
{comment}
module {name}(input [{source}-1:0] x{random_parameter}, output [{target}-1:0] y);
{helper}  wire [{word}-1:0] code = {word}'(x);
{read_random}{body}  assign y = {target}'({result});
endmodule
",
    random: [", input [{random_bits}-1:0] random", "  wire [{word}-1:0] noise = {word}'(random);\n"],
    leading_zeros: "  function automatic [{word}-1:0] {name}_leading_zeros(input [{word}-1:0] word);
    integer place;
    {name}_leading_zeros = {word};
    for (place = 0; place < {word}; place = place + 1) if (word[place]) {name}_leading_zeros = {word} - 1 - {word}'(place);
  endfunction
",
    types: ["wire [{word}-1:0]", "wire"],
    line: "  {type} {a} = {b};\n",
    sigil: "",
    constants: ["{word}'h{hex}", "{word}'h{hex}"],
    nests: true,
    declaration: "",
    operators: TERNARY,
    reserved: "accept_on alias always always_comb always_ff always_latch and assert assign assume automatic before begin bind bins \
        binsof bit break buf bufif0 bufif1 byte case casex casez cell chandle checker class clocking cmos config const \
        constraint context continue cover covergroup coverpoint cross deassign default defparam design disable dist do edge \
        else end endcase endchecker endclass endclocking endconfig endfunction endgenerate endgroup endinterface endmodule \
        endpackage endprimitive endprogram endproperty endsequence endspecify endtable endtask enum event eventually expect \
        export extends extern final first_match for force foreach forever fork forkjoin function generate genvar global \
        highz0 highz1 if iff ifnone ignore_bins illegal_bins implements implies import incdir include initial inout input \
        inside instance int integer interconnect interface intersect join join_any join_none large let liblist library \
        local localparam logic longint macromodule matches medium modport module nand negedge nettype new nexttime nmos \
        nor noshowcancelled not notif0 notif1 null or output package packed parameter pmos posedge primitive priority \
        program property protected pull0 pull1 pulldown pullup pulsestyle_ondetect pulsestyle_onevent pure rand randc \
        randcase randsequence rcmos real realtime ref reg reject_on release repeat restrict return rnmos rpmos rtran \
        rtranif0 rtranif1 s_always s_eventually s_nexttime s_until s_until_with scalared sequence shortint shortreal \
        showcancelled signed small soft solve specify specparam static string strong strong0 strong1 struct super supply0 \
        supply1 sync_accept_on sync_reject_on table tagged task this throughout time timeprecision timeunit tran tranif0 \
        tranif1 tri tri0 tri1 triand trior trireg type typedef union unique unique0 unsigned until until_with untyped use \
        uwire var vectored virtual void wait wait_order wand weak weak0 weak1 while wildcard wire with within wor xnor xor",
    tidy: |text, _| (1..=64).fold(text, |text, bits| text.replace(&format!("[{bits}-1:0]"), &format!("[{}:0]", bits - 1))),
};
