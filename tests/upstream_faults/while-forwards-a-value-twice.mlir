// An `scf.if` is moved into the body of an `scf.while`, and only one of two uses gets its result.
// passes: --canonicalize
// right: 8
// upstream: 1
func.func @main() -> i32 {
  %one = arith.constant 1 : i32
  %four = arith.constant 4 : i32
  %a, %b, %r = scf.while (%n = %one, %total = %one) : (i32, i32) -> (i32, i32, i32) {
    %goes_on = arith.cmpi ult, %n, %four : i32
    %doubled = scf.if %goes_on -> i32 {
      %twice = arith.addi %n, %n : i32
      scf.yield %twice : i32
    } else {
      scf.yield %one : i32
    }
    scf.condition(%goes_on) %doubled, %doubled, %total : i32, i32, i32
  } do {
  ^bb0(%first: i32, %second: i32, %total: i32):
    %product = arith.muli %total, %second : i32
    scf.yield %first, %product : i32, i32
  }
  return %r : i32
}
