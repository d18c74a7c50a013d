#include "formats/config.h"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/files.h"
#include "core/text.h"
#include "formats/impostors.h"
#include "gpuplan/error.h"

namespace gpuplan {
namespace {

using Json = nlohmann::json;

constexpr Bytes largest_file = mebibytes(8);
constexpr int deepest_nesting = 64;

// Python writes NaN and Infinity, which JSON lacks. No shape depends on one, so they become null.
std::string to_strict_json(const std::string& origin, std::string_view text) {
  std::string result;
  result.reserve(text.size());
  bool in_string = false;
  int depth = 0;
  while (!text.empty()) {
    const char c = text.front();
    std::size_t length = in_string && c == '\\' ? 2 : 1;
    bool not_finite = false;
    if (c == '"') in_string = !in_string;
    if (!in_string) {
      depth += static_cast<int>(c == '{' || c == '[') - static_cast<int>(c == '}' || c == ']');
      for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
        if (!text.starts_with(word)) continue;
        not_finite = true;
        length = word.size();
      }
    }
    if (depth > deepest_nesting) {
      throw Error(fmt::format("{} is nested deeper than {} levels", origin, deepest_nesting),
                  "check that this is a model's config.json");
    }
    result += not_finite ? "null" : text.substr(0, length);
    text.remove_prefix(std::min(length, text.size()));
  }
  return result;
}

}  // namespace

Config::Config(std::string origin, std::shared_ptr<const Json> object)
    : origin_(std::move(origin)), object_(std::move(object)) {}

Config Config::parse(std::string origin, std::string_view text) {
  refuse_impostors(origin, text, "JSON");
  Json object;
  try {
    object = Json::parse(to_strict_json(origin, text), nullptr, true, /*ignore_comments=*/true);
  } catch (const Json::exception& problem) {
    const std::string_view detail = problem.what();
    throw Error(
        fmt::format("{} is not valid JSON:{}", origin, printable(detail.substr(detail.find(']') + 1, 200))),
        "correct it there, or download the file again if it was cut short");
  }
  if (!object.is_object()) throw Error(origin + " does not hold a JSON object", "give a model's config.json");
  return {std::move(origin), std::make_shared<const Json>(std::move(object))};
}

Config Config::read(const std::filesystem::path& path) {
  return parse(quote(path.string()), read_text_file(path, largest_file));
}

const Json* Config::find(Keys keys) const {
  for (const std::string_view key : keys) {
    const auto found = object_->find(std::string(key));
    if (found != object_->end() && !found->is_null()) return &*found;
  }
  return nullptr;
}

bool Config::switched_off(std::string_view key) const {
  return object_->contains(std::string(key)) && !has(key);
}

std::vector<std::string> Config::keys() const {
  std::vector<std::string> names;
  for (const auto& item : object_->items()) names.push_back(item.key());
  return names;
}

void Config::fail(const std::string& cause, const std::string& hint) const {
  throw Error(origin_ + ": " + cause, hint);
}

void Config::wrong(std::string_view key, const Json& value, std::string_view wanted) const {
  fail(fmt::format("{} is {}", key, quote(value.dump())), fmt::format("it must be {}", wanted));
}

int Config::checked_size(std::string_view key, const Json& value, int most) const {
  const double number = value.is_number() ? value.get<double>() : 0;
  if (number < 1 || number > most || number != std::floor(number)) {
    wrong(key, value, fmt::format("a whole number from 1 to {}, without quotes", most));
  }
  return static_cast<int>(number);
}

std::optional<int> Config::optional_size(Keys keys, int most) const {
  for (const std::string_view key : keys) {
    if (const Json* value = find({key})) return checked_size(key, *value, most);
  }
  return std::nullopt;
}

int Config::size(Keys keys, int most) const {
  if (const auto value = optional_size(keys, most)) return *value;
  fail(fmt::format("{} is missing", *keys.begin()),
       "use the config.json that was published with the weights");
}

std::vector<int> Config::sizes(Keys keys, std::size_t count, std::optional<int> fallback, int most) const {
  const Json* value = find(keys);
  std::vector<int> result;
  if (value == nullptr || !value->is_array()) {
    result.assign(count, value == nullptr && fallback ? *fallback : size(keys, most));
    return result;
  }
  if (value->size() != count) wrong(*keys.begin(), *value, fmt::format("one number, or a list of {}", count));
  for (const Json& item : *value) result.push_back(checked_size(*keys.begin(), item, most));
  return result;
}

std::optional<double> Config::number(std::string_view key) const {
  const Json* value = find({key});
  if (value == nullptr) return std::nullopt;
  if (!value->is_number()) wrong(key, *value, "a number");
  return value->get<double>();
}

bool Config::flag(std::string_view key, bool fallback) const {
  const Json* value = find({key});
  if (value == nullptr) return fallback;
  if (!value->is_boolean()) wrong(key, *value, "true or false");
  return value->get<bool>();
}

std::string Config::text(Keys keys) const {
  const Json* value = find(keys);
  if (value == nullptr) return "";
  if (!value->is_string()) wrong(*keys.begin(), *value, "text");
  return value->get<std::string>();
}

std::vector<std::string> Config::texts(std::string_view key) const {
  std::vector<std::string> result;
  const Json* value = find({key});
  if (value == nullptr) return result;
  if (!value->is_array()) wrong(key, *value, "a list of names");
  for (const Json& item : *value) {
    if (!item.is_string() && !item.is_null()) wrong(key, *value, "a list of names");
    if (item.is_string()) result.push_back(item.get<std::string>());
  }
  return result;
}

Config Config::child(std::string_view key) const {
  const Json* value = find({key});
  if (value == nullptr) return {origin_, std::make_shared<const Json>(Json::object())};
  if (!value->is_object()) wrong(key, *value, "an object");
  return {origin_, std::shared_ptr<const Json>(object_, value)};
}

}  // namespace gpuplan
