// Uses of the C++ standard library. SEED chooses the part that is compiled, and its types.
#include <cstdint>
#include <tuple>

using Integers = std::tuple<int8_t, uint16_t, int32_t, uint64_t, int64_t, uint8_t, uint32_t>;
using Integer = std::tuple_element_t<SEED % 7, Integers>;
using Real = std::tuple_element_t<SEED / 7 % 3, std::tuple<float, double, long double>>;
constexpr int Size = 2 + SEED % 13;

#if SEED % 5 == 0
#include <algorithm>
#include <numeric>
#include <vector>

Integer median_of_distinct(std::vector<Integer> values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values.at(values.size() / 2);
}

Real weighted(const std::vector<Real> &weights, std::vector<Integer> &counts) {
  counts.resize(weights.size(), Size);
  std::rotate(counts.begin(), counts.begin() + counts.size() / Size, counts.end());
  return std::inner_product(weights.begin(), weights.end(), counts.begin(), Real{});
}

#elif SEED % 5 == 1
#include <map>
#include <string>
#include <unordered_map>

std::map<std::string, Integer> count_words(std::string_view text) {
  std::map<std::string, Integer> counts;
  for (size_t end; (end = text.find(' ')) != text.npos; text.remove_prefix(end + 1))
    counts[std::string(text.substr(0, end))] += Size;
  return counts;
}

std::string describe(std::unordered_map<Integer, Real> &table, Integer key) {
  return std::to_string(table[key] += Size) + " at " + std::to_string(key);
}

#elif SEED % 5 == 2
#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <variant>

struct Cell {
  std::atomic<Integer> uses;
  std::variant<Integer, Real, std::shared_ptr<Cell>> content;
};

std::optional<Real> read(Cell &cell) {
  static std::mutex guard;
  std::unique_lock lock(guard);
  if (cell.uses.fetch_add(Size) > 100)
    return std::nullopt;
  if (auto *next = std::get_if<2>(&cell.content))
    return read(**next);
  return cell.content.index() ? std::get<Real>(cell.content) : std::get<Integer>(cell.content);
}

std::function<Real()> reader(Real first) {
  thread_local auto cell = std::make_shared<Cell>();
  cell->content = first;
  return [kept = cell] { return read(*kept).value(); };
}

#elif SEED % 5 == 3
#include <array>
#include <bitset>
#include <complex>
#include <random>

std::complex<Real> evaluate(const std::array<std::complex<Real>, Size> &terms, Real angle) {
  std::complex<Real> sum, point = std::polar(Real{1}, angle);
  for (auto term : terms)
    sum = sum * point + term;
  return sum / std::abs(sum);
}

size_t scatter(std::bitset<Size * 31> &bits, std::mt19937_64 &random) {
  std::normal_distribution<Real> spread(Size * 15, Size);
  for (Integer left = Size; left > 0; --left)
    bits.flip(static_cast<size_t>(spread(random)));
  return (bits ^ bits << Size).count();
}

#else
#include <charconv>
#include <deque>
#include <sstream>
#include <stdexcept>

std::string calculate(const std::string &program) try {
  std::deque<Real> stack;
  std::istringstream words(program);
  for (std::string word; words >> word;) {
    Integer number;
    if (std::from_chars(word.data(), word.data() + word.size(), number, Size + 8).ec == std::errc{})
      stack.push_front(number);
    else if (word == "*")
      stack.at(1) *= stack.at(0), stack.pop_front();
    else
      throw std::invalid_argument(word);
  }
  return (std::ostringstream() << stack.at(0)).str();
} catch (const std::logic_error &error) {
  return error.what();
}
#endif
