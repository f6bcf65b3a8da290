#include "report.hpp"

#include <fmt/format.h>

#include <fstream>
#include <nlohmann/json.hpp>

namespace pixlane::bench {
namespace {

std::string text_of(const Verdict& verdict) {
  const Target& target = verdict.target;
  std::string text = fmt::format("{} / {} = {:.2f}", target.slower, target.faster, verdict.ratio);
  if (!verdict.met) return text;
  return text + fmt::format(" ({} {}: {})", target.at_least ? "at least" : "at most",
                            target.at_least ? *target.at_least : *target.at_most, *verdict.met ? "met" : "MISSED");
}

}  // namespace

void print_heading() { fmt::print("{:<32}{:>11}{:>9}{:>11}\n", "", "median ms", "spread", "CPU ms"); }

void print(const Outcome& outcome) {
  fmt::print("{}: {}\n", outcome.name, outcome.description);
  for (const Timing& timing : outcome.timings) {
    fmt::print("  {:<30}{:>11.4f}{:>8.0f}%{:>11.4f}{}\n", timing.name, 1e3 * timing.median,
               100 * (timing.upper_quartile - timing.lower_quartile) / timing.median, 1e3 * timing.cpu,
               timing.fault ? "  WRONG: " + *timing.fault : "");
  }
  for (const Verdict& verdict : outcome.verdicts) fmt::print("    {}\n", text_of(verdict));
  std::fflush(stdout);
}

void print_summary(const std::vector<Outcome>& outcomes) {
  fmt::print("\n");
  for (const auto& [name, fact] : notes()) fmt::print("{}: {}\n", name, fact);
  int targets = 0;
  int met = 0;
  for (const Outcome& outcome : outcomes) {
    for (const Verdict& verdict : outcome.verdicts) {
      if (!verdict.met) continue;
      ++targets;
      met += *verdict.met ? 1 : 0;
      if (!*verdict.met) fmt::print("{}: {}\n", outcome.name, text_of(verdict));
    }
  }
  fmt::print("{} of {} targets met\n", met, targets);
}

void write_json(const std::string& path, const std::vector<Outcome>& outcomes) {
  using Json = nlohmann::ordered_json;
  const auto or_null = [](const auto& value) { return value ? Json(*value) : Json(); };
  Json report{{"notes", Json::object()}, {"rows", Json::array()}};
  for (const auto& [name, fact] : notes()) report["notes"][name] = fact;
  for (const Outcome& outcome : outcomes) {
    Json row{{"name", outcome.name},
             {"description", outcome.description},
             {"times", Json::object()},
             {"ratios", Json::array()}};
    for (const Timing& timing : outcome.timings) {
      row["times"][timing.name] = {{"median_ms", 1e3 * timing.median},
                                   {"quartiles_ms", {1e3 * timing.lower_quartile, 1e3 * timing.upper_quartile}},
                                   {"cpu_ms", 1e3 * timing.cpu},
                                   {"work", timing.work},
                                   {"calls", timing.calls},
                                   {"correct", timing.checked ? Json(!timing.fault) : Json()}};
    }
    for (const Verdict& verdict : outcome.verdicts) {
      row["ratios"].push_back({{"of", verdict.target.slower},
                               {"to", verdict.target.faster},
                               {"ratio", verdict.ratio},
                               {"at_least", or_null(verdict.target.at_least)},
                               {"at_most", or_null(verdict.target.at_most)},
                               {"met", or_null(verdict.met)}});
    }
    report["rows"].push_back(std::move(row));
  }
  std::ofstream file(path);
  if (!(file << report.dump(1) << '\n' << std::flush)) throw std::runtime_error("cannot write " + path);
}

}  // namespace pixlane::bench
