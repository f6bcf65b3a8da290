// What the commands report, as JSON.
#pragma once

#include <pixlane/describe.hpp>
#include <pixlane/device.hpp>
#include <pixlane/explanation.hpp>
#include <pixlane/measure.hpp>
#include <span>
#include <string>

#include "cli/report.hpp"
#include "cli/sheet.hpp"

namespace pixlane::cli {

/// `held_because` is empty if rows stream from file to file.
std::string to_json(const Explanation& explanation, const std::string& held_because);
std::string to_json(std::span<const OperatorInfo* const> operators);
std::string to_json(const std::vector<Measurement>& measurements);
std::string to_json(const SystemInfo& info);
std::string to_json(const Summary& summary);
std::string to_json(const std::vector<TracedStage>& stages, const Sheet& sheet);

}  // namespace pixlane::cli
