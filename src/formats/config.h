#pragma once

#include <filesystem>
#include <initializer_list>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuplan {

/// A JSON object as transformers and diffusers write it. A null value counts as absent.
class Config {
 public:
  /// One key's spellings, in order of precedence.
  using Keys = std::initializer_list<std::string_view>;

  static constexpr int most_layers = 4096;
  static constexpr int most_size = 1 << 24;

  /// `origin` names the text in errors.
  static Config parse(std::string origin, std::string_view text);
  static Config read(const std::filesystem::path& path);

  const std::string& origin() const { return origin_; }
  bool has(std::string_view key) const { return find({key}) != nullptr; }
  /// Present, and null.
  bool switched_off(std::string_view key) const;
  std::vector<std::string> keys() const;

  /// A whole number from 1 to `most`.
  std::optional<int> optional_size(Keys keys, int most = most_size) const;
  int size(Keys keys, int most = most_size) const;
  /// One size for each of `count` levels, from a list or a single number.
  std::vector<int> sizes(Keys keys, std::size_t count, std::optional<int> fallback,
                         int most = most_size) const;
  std::optional<double> number(std::string_view key) const;
  bool flag(std::string_view key, bool fallback) const;
  std::string text(Keys keys) const;  ///< Empty if absent.
  std::vector<std::string> texts(std::string_view key) const;
  /// A nested object; an empty one if absent.
  Config child(std::string_view key) const;

  [[noreturn]] void fail(const std::string& cause, const std::string& hint) const;

 private:
  Config(std::string origin, std::shared_ptr<const nlohmann::json> object);
  const nlohmann::json* find(Keys keys) const;
  int checked_size(std::string_view key, const nlohmann::json& value, int most) const;
  [[noreturn]] void wrong(std::string_view key, const nlohmann::json& value, std::string_view wanted) const;

  std::string origin_;
  std::shared_ptr<const nlohmann::json> object_;
};

}  // namespace gpuplan
