// everyfloat for test benches: the checker of the C library, through DPI-C. docs/systemverilog.md is the manual.
//
// The imports are the library's own functions, so the simulator needs no glue: only libeveryfloat, on a 64-bit host.
//
// SPDX-License-Identifier: MIT OR Apache-2.0

// The most codes in a case's operands. Two complex numbers take four.
`ifndef EVERYFLOAT_MOST_CODES
`define EVERYFLOAT_MOST_CODES 4
`endif

package everyfloat_pkg;

  // A float's bits or an integer's, right-aligned. It has four states, so that a design's x or z reaches the scoreboard.
  typedef logic [127:0] code_t;
  // A case's operands or its results, from index 0.
  typedef code_t [`EVERYFLOAT_MOST_CODES-1:0] codes_t;
  // As RISC-V's fflags: {invalid, divide by zero, overflow, underflow, inexact}.
  typedef logic [31:0] flags_t;
  // Codes as the library takes them, in two states.
  typedef bit [`EVERYFLOAT_MOST_CODES-1:0][127:0] known_codes_t;

  localparam flags_t EF_NO_FLAGS = 256;
  localparam int EF_OK = 0;
  localparam int EF_NO_VALUE = 9;
  localparam int EF_END = 11;
  localparam int EF_WRONG_ANSWER = 12;

  import "DPI-C" function string ef_message();
  import "DPI-C" function string ef_buffer_data(chandle buffer);
  import "DPI-C" function void ef_buffer_free(chandle buffer);
  import "DPI-C" function int ef_format_find(string name, output longint unsigned format);
  import "DPI-C" function int ef_format_define(string toml, output longint unsigned format);
  import "DPI-C" function int ef_checker_new(
    string operation, longint unsigned source, longint unsigned addend, longint unsigned target, string options,
    output chandle handle);
  import "DPI-C" function void ef_checker_free(chandle handle);
  import "DPI-C" function int ef_checker_counts(
    chandle handle, output longint unsigned operand_count, output longint unsigned result_count);
  import "DPI-C" function int ef_checker_next(
    chandle handle, inout known_codes_t operands, input longint unsigned capacity);
  import "DPI-C" function int ef_checker_expected(
    chandle handle, known_codes_t operands, longint unsigned operand_count, inout known_codes_t results,
    input longint unsigned capacity, inout int unsigned flags);
  import "DPI-C" function int ef_checker_add(
    chandle handle, known_codes_t operands, longint unsigned operand_count, known_codes_t results,
    longint unsigned result_count, int unsigned flags);
  import "DPI-C" function int ef_checker_add_unknown(
    chandle handle, known_codes_t operands, longint unsigned operand_count);
  import "DPI-C" function int ef_checker_report(
    chandle handle, output longint unsigned cases, output longint unsigned mismatches, output chandle text);

  // Ends the simulation unless the status is EF_OK or `allowed`. Gives whether it is EF_OK.
  function automatic bit succeeded(int status, int allowed = EF_OK);
    if (status != EF_OK && status != allowed) $fatal(1, "everyfloat: %s", ef_message());
    return status == EF_OK;
  endfunction

  // Whether any of the first `count` codes has an x or a z.
  function automatic bit has_unknown(codes_t codes, longint unsigned count);
    bit found = 0;
    for (int index = 0; 64'(index) < count; index++) found |= $isunknown(codes[index]);
    return found;
  endfunction

  // The format with this name or, given several lines, the one that they define as a format file does. "" is none.
  function automatic longint unsigned format_of(string text);
    longint unsigned format = 0;
    bit is_definition = 0;
    for (int index = 0; index < text.len(); index++) is_definition |= text.getc(index) == "\n";
    if (is_definition) void'(succeeded(ef_format_define(text, format)));
    else if (text != "") void'(succeeded(ef_format_find(text, format)));
    return format;
  endfunction

  // One operation as it was meant to work: its test cases, its right answers, and a count of the design's.
  /* verilator lint_off DECLFILENAME */
  class scoreboard;
    local chandle handle;
    local longint unsigned operand_count;
    local longint unsigned result_count;

    // The arguments are those of `everyfloat check`, as in new("convert", "f16", "f8E4M3FN", "overflow=saturate").
    function new(string operation, string source, string target = "", string options = "", string addend = "");
      longint unsigned source_format = format_of(source);
      longint unsigned addend_format = format_of(addend);
      longint unsigned target_format = format_of(target);
      void'(succeeded(ef_checker_new(operation, source_format, addend_format, target_format, options, handle)));
      void'(succeeded(ef_checker_counts(handle, operand_count, result_count)));
      if (operand_count > `EVERYFLOAT_MOST_CODES) $fatal(1, "define EVERYFLOAT_MOST_CODES as %0d", operand_count);
    endfunction

    // Operands with an x or a z have no right answer, so they end the simulation.
    local function void require_known(codes_t operands);
      if (has_unknown(operands, operand_count)) $fatal(1, "everyfloat: an operand has an x or a z: %h", operands);
    endfunction

    // Gives the operands of the next test case, or 0 after the last.
    function bit next(output codes_t operands);
      known_codes_t codes = '0;
      int status = ef_checker_next(handle, codes, `EVERYFLOAT_MOST_CODES);
      operands = codes;
      return succeeded(status, EF_END);
    endfunction

    // Gives the right answer for any operands, or 0 if the operation has no value for them.
    function bit expected(codes_t operands, output codes_t results, output flags_t flags);
      known_codes_t codes = '0;
      int unsigned raised = 0;
      int status;
      require_known(operands);
      status = ef_checker_expected(handle, operands, operand_count, codes, `EVERYFLOAT_MOST_CODES, raised);
      results = codes;
      flags = raised;
      return succeeded(status, EF_NO_VALUE);
    endfunction

    // Counts the design's answer for any operands. Gives 0 if it is wrong, and ef_message() then shows it.
    // An x or a z in its results or its flags is wrong.
    function bit add(codes_t operands, codes_t results, flags_t flags = EF_NO_FLAGS);
      int status;
      require_known(operands);
      if (has_unknown(results, result_count) || $isunknown(flags)) begin
        status = ef_checker_add_unknown(handle, operands, operand_count);
      end else begin
        status = ef_checker_add(handle, operands, operand_count, results, result_count, flags);
      end
      return succeeded(status, EF_WRONG_ANSWER);
    endfunction

    // Prints the report, which names the fault behind any wrong answers. Gives whether all were right.
    function bit report();
      longint unsigned cases;
      longint unsigned mismatches;
      chandle text;
      void'(succeeded(ef_checker_report(handle, cases, mismatches, text)));
      $display("%s", ef_buffer_data(text));
      ef_buffer_free(text);
      return cases > 0 && mismatches == 0;
    endfunction

    // Frees the library's memory. The scoreboard cannot be used afterwards.
    function void free();
      ef_checker_free(handle);
      handle = null;
    endfunction
  endclass
  /* verilator lint_on DECLFILENAME */

endpackage
