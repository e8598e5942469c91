// `$((...))`, and all else that bash reads as an expression. It computes what it can, and notes each assignment.
#include <algorithm>
#include <array>
#include <charconv>

#include "grammar/text/text.h"
#include "policy/shell/walk/shell.h"

namespace postern::policy::shell {
namespace {

using Number = std::optional<long>;

struct Operator {
  std::string_view sign;
  int precedence = 0;
  Number (*apply)(long, long) = nullptr;
};

// Operands below this cannot overflow in any operation here.
constexpr long largest = 1L << 31;
constexpr int widest_shift = 31;

Number truth(bool value) { return value ? 1 : 0; }
bool can_shift(long a, long b) { return a >= 0 && b >= 0 && b <= widest_shift; }

Number power(long base, long exponent) {
  long result = 1;
  for (long done = 0; done < exponent; ++done) {
    if (std::labs(result) >= largest || done > widest_shift) return std::nullopt;
    result *= base;
  }
  return exponent < 0 ? Number() : result;
}

// A sign comes before any that it starts with.
constexpr auto operators = std::to_array<Operator>({
    {"||", 1, [](long a, long b) { return truth(a != 0 || b != 0); }},
    {"&&", 2, [](long a, long b) { return truth(a != 0 && b != 0); }},
    {"==", 6, [](long a, long b) { return truth(a == b); }},
    {"!=", 6, [](long a, long b) { return truth(a != b); }},
    {"<=", 7, [](long a, long b) { return truth(a <= b); }},
    {">=", 7, [](long a, long b) { return truth(a >= b); }},
    {"<<", 8, [](long a, long b) { return can_shift(a, b) ? Number(a << b) : Number(); }},
    {">>", 8, [](long a, long b) { return can_shift(a, b) ? Number(a >> b) : Number(); }},
    {"**", 11, power},
    {"|", 3, [](long a, long b) { return Number(a | b); }},
    {"^", 4, [](long a, long b) { return Number(a ^ b); }},
    {"&", 5, [](long a, long b) { return Number(a & b); }},
    {"<", 7, [](long a, long b) { return truth(a < b); }},
    {">", 7, [](long a, long b) { return truth(a > b); }},
    {"+", 9, [](long a, long b) { return Number(a + b); }},
    {"-", 9, [](long a, long b) { return Number(a - b); }},
    {"*", 10, [](long a, long b) { return Number(a * b); }},
    {"/", 10, [](long a, long b) { return b == 0 ? Number() : Number(a / b); }},
    {"%", 10, [](long a, long b) { return b == 0 ? Number() : Number(a % b); }},
});

bool is_small(Number number) { return number > -largest && number < largest; }

Number apply(const Operator& operation, Number left, Number right) {
  return is_small(left) && is_small(right) ? operation.apply(*left, *right) : Number();
}

Number literal(std::string_view text) {
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  const int other_base = text.starts_with('0') ? 8 : 10;
  long number = 0;
  const auto [end, error] =
      std::from_chars(text.begin() + (is_hex ? 2 : 0), text.end(), number, is_hex ? 16 : other_base);
  return error == std::errc() && end == text.end() ? Number(number) : Number();
}

class Expression {
 public:
  Expression(Shell& shell, const Argument& text)
      : shell_(shell),
        source_(text),
        rest_(text.text),
        has_branches_(rest_.find('?') != npos || rest_.find("&&") != npos || rest_.find("||") != npos) {}

  Number evaluate() {
    if (next().empty()) return 0;
    const Number result = sequence();
    if (!is_wrong_ && next().empty()) return result;
    // It may have assigned more or less than was seen.
    const std::string& text = source_.text;
    if (text.find('=') != npos || text.find("++") != npos || text.find("--") != npos) shell_.state.doubt_variables();
    return std::nullopt;
  }

 private:
  std::string_view next() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\n"), rest_.size()));
    return rest_;
  }

  bool accept(std::string_view sign) {
    if (!next().starts_with(sign)) return false;
    rest_.remove_prefix(sign.size());
    return true;
  }

  void expect(std::string_view sign) { is_wrong_ = !accept(sign) || is_wrong_; }

  const Operator* next_operator() {
    const std::string_view text = next();
    const auto* found =
        std::ranges::find_if(operators, [&](const Operator& each) { return text.starts_with(each.sign); });
    return found == operators.end() ? nullptr : found;
  }

  Number sequence() {
    Number result = conditional();
    while (accept(",")) result = conditional();
    return result;
  }

  Number conditional() {
    const Level level(shell_.budget.depth);
    const Number condition = binary(1);
    if (!accept("?")) return condition;
    const Number yes = sequence();
    expect(":");
    const Number no = conditional();
    if (!condition) return std::nullopt;
    return *condition != 0 ? yes : no;
  }

  Number binary(int least) {
    const Level level(shell_.budget.depth);
    Number left = unary();
    for (const Operator* found = next_operator(); found != nullptr && found->precedence >= least;
         found = next_operator()) {
      accept(found->sign);
      left = apply(*found, left, binary(found->precedence + (found->sign == "**" ? 0 : 1)));
    }
    return left;
  }

  Number unary() {
    const Level level(shell_.budget.depth);
    if (accept("++")) return operand(1);
    if (accept("--")) return operand(-1);
    if (accept("(")) {
      const Number inner = sequence();
      expect(")");
      return inner;
    }
    if (next().empty() || std::string_view("+-!~").find(rest_[0]) == npos) return operand(0);
    const char sign = rest_[0];
    rest_.remove_prefix(1);
    const Number value = unary();
    if (!value || sign == '+') return value;
    if (sign == '!') return truth(*value == 0);
    if (sign == '~') return ~*value;
    return is_small(value) ? Number(-*value) : Number();
  }

  static Number plus(Number number, long step) { return is_small(number) ? Number(*number + step) : Number(); }

  // A number or a variable, with the assignment that follows it. `step` is that of a `++` or `--` before it.
  Number operand(long step) {
    const auto is_part = [](char letter) {
      return is_name_character(letter) || letter == '#' || letter == unknown_text;
    };
    const std::string_view text = next();
    std::string name(text.begin(), std::ranges::find_if_not(text, is_part));
    rest_.remove_prefix(name.size());
    is_wrong_ = is_wrong_ || name.empty();
    if (name.empty() || (name[0] >= '0' && name[0] <= '9')) return step == 0 ? literal(name) : Number();
    if (accept("[")) {
      sequence();
      expect("]");
      if (is_name(name)) {
        for (const Argument& item : shell_.state.pick(name).items) check_subscripts(shell_, item);
      }
      name += "[]";
    }
    if (!next().starts_with("==") && accept("=")) return store(name, conditional());

    const Number value = is_name(name) ? value_of(name) : Number();
    if (step != 0) return store(name, plus(value, step));
    if (const bool grows = accept("++"); grows || accept("--")) {
      store(name, plus(value, grows ? 1 : -1));
      return value;
    }
    const Operator* found = next_operator();
    if (found == nullptr || !rest_.substr(found->sign.size()).starts_with('=')) return value;
    rest_.remove_prefix(found->sign.size() + 1);
    return store(name, apply(*found, value, conditional()));
  }

  Number value_of(const std::string& name) {
    Argument text = text_of(shell_, name);
    text.trail = source_.trail;
    const Level level(shell_.budget.calls);
    return shell::evaluate(shell_, text);
  }

  Number store(const std::string& name, Number number) {
    const State::Mark start = shell_.state.mark();
    assign_by_name(shell_, {name}, number ? Value::of(std::to_string(*number)) : Value::number());
    if (has_branches_) shell_.state.absorb(shell_.state.take(start), false);
    return number;
  }

  Shell& shell_;
  const Argument& source_;
  std::string_view rest_;
  bool has_branches_;
  bool is_wrong_ = false;
};

}  // namespace

void check_subscripts(Shell& shell, const Argument& text) {
  const std::size_t open = text.text.find('[');
  if (open != npos && (text.text.find("$(", open) != npos || text.text.find('`', open) != npos)) {
    shell.sink.lose_track("bash would run a command that a value holds in a subscript", text.trail);
  }
}

void check_reference(Shell& shell, const Argument& name) {
  check_subscripts(shell, name);
  const std::string& text = name.text;
  for (auto at = std::ranges::find(text, '['); at != text.end();) {
    const auto start = std::find_if(at, text.end(), is_name_character);
    at = std::find_if_not(start, text.end(), is_name_character);
    if (std::string variable(start, at); is_name(variable)) evaluate(shell, name.with_text(std::move(variable)));
  }
}

std::optional<long> evaluate(Shell& shell, const Argument& expression) {
  shell.budget.words.spend(1);
  shell.budget.bytes.spend(expression.text.size());
  check_subscripts(shell, expression);
  return Expression(shell, expression).evaluate();
}

}  // namespace postern::policy::shell
