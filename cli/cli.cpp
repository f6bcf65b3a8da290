#include "cli/cli.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>

#include "cli/commands.hpp"
#include "core/words.hpp"
#include "io/writer.hpp"

namespace pixlane::cli {
namespace {

constexpr int failed_job = 1;
constexpr int wrong_call = 2;

constexpr const char* examples = R"(Examples:
  pixlane run 'gray | gaussian(size=5) | canny(50, 150)' photo.jpg -o edges.png
  pixlane run 'filter(sharpen)' shots/*.jpg -o 'out/{stem}.png'
  pixlane run mean_frames frames/*.tif -o mean.tif
  pixlane run 'gray | regions(24, 24) | orientation_histogram' cam*.png --boxes boxes.csv -o cells.npy
  pixlane run 'subtract(in0, in1)' frames/*.tif --in1 dark.tif -o 'clean/{stem}.tif'
  pixlane run 'gray | canny(50, 150)' in.mp4 -o edges.mp4
  pixlane trace 'gray | gaussian(size=5) | canny(50, 150)' photo.jpg -o sheet.png

The exit status is 0, 1 for a failed job, or 2 for a wrong call.)";

class CommandLine {
 public:
  CommandLine() {
    // On Windows too, a word that starts with a slash is a path.
    app_.allow_windows_style_options(false);
    app_.set_version_flag("--version", fmt::format("pixlane {}", version()));
    app_.footer(examples);
    app_.require_subcommand(0, 1);

    CLI::App& run_command = add_call("run", "Run a pipeline on files or a stream");
    add_output_options(run_command);
    run_command.callback([this] { status_ = run(settled()) ? 0 : failed_job; });
    add_call("explain", "Show how a pipeline would run on files, and why").footer("")->callback([this] {
      explain(settled());
    });

    add_call("bench", "Time a pipeline on files on each device, without reading and writing")
        .footer("")
        ->callback([this] { bench(settled()); });

    CLI::App& trace_command = add_call("trace", "Draw the result of each of a pipeline's stages on one sheet");
    add(trace_command, "Output", "-o,--output", "PATH", settings_.outputs, "The sheet, such as sheet.png")
        ->required()
        ->expected(1);
    add(trace_command, "Input", "--frame", "N", settings_.frame, "The frame to show, from 0 [0, or with previous, 1]")
        ->check(between(0, std::int64_t{1} << 50));
    trace_command.footer("")->callback([this] { trace(settled()); });

    CLI::App& ops = *app_.add_subcommand("ops", "List the operators, or describe one");
    ops.add_option("NAME", word_, "An operator")->type_name("");
    ops.add_flag("--markdown", markdown_, "Print the reference page")->excludes(add_json(ops));
    ops.footer("")->callback([this] { print_operators(word_, settings_.json, markdown_); });

    CLI::App& info = *app_.add_subcommand("info", "Show the threads, instruction set and GPUs that pixlane would use");
    add_json(info);
    info.footer("")->callback([this] { print_info(settings_.json); });

    CLI::App& completion = *app_.add_subcommand("completion", "Print a script that completes pixlane's arguments");
    completion.add_option("SHELL", word_)->type_name("")->required()->check(CLI::IsMember({"bash", "zsh", "fish"}));
    completion.footer("For example, add this to ~/.bashrc:\n  source <(pixlane completion bash)");
    completion.callback([this] { print_completion(word_, words()); });
  }

  int execute(std::vector<std::string> arguments) {
    if (!arguments.empty() && !arguments[0].starts_with('-')) check_command(arguments[0]);
    try {
      std::ranges::reverse(arguments);
      app_.parse(arguments);
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      throw UsageError(fmt::format("{}; see --help", error.what()));
    }
    if (!app_.get_subcommands().empty()) return status_;
    std::fputs(app_.help().c_str(), stderr);
    return wrong_call;
  }

 private:
  CLI::Option* add_json(CLI::App& command) { return command.add_flag("--json", settings_.json, "Report as JSON"); }

  template <class T>
  static CLI::Option* add(CLI::App& command, const char* group, const std::string& name, const char* value_name,
                          T& value, const char* help) {
    return command.add_option(name, value, help)->type_name(value_name)->group(group)->allow_extra_args(false);
  }
  static CLI::Validator between(std::int64_t least, std::int64_t most) {
    return CLI::Range(least, most).description("");
  }

  CLI::App& add_call(const std::string& name, const std::string& summary) {
    CLI::App& command = *app_.add_subcommand(name, summary);
    command.add_option("PIPELINE", settings_.pipeline, "Pipeline text, or @file")->type_name("")->required();
    command
        .add_option("FILES", settings_.inputs[0],
                    "Files, folders or quoted patterns: the frames of in0. - is standard input")
        ->type_name("")
        ->required();
    add(command, "Input", "--in1", "FILE", settings_.inputs[1],
        "One image for all frames of in0, or a frame for each. Likewise --in2 to --in9");
    for (std::size_t i = 2; i < settings_.inputs.size(); ++i) {
      add(command, "", fmt::format("--in{}", i), "FILE", settings_.inputs[i], "");
    }
    add(command, "Input", "--boxes", "FILE", settings_.boxes,
        "For regions: CSV with x, y, w, h, and perhaps frame; COCO, VOC, YOLO or MOT; or a folder of VOC or YOLO");
    add(command, "Input", "--box-format", "NAME", box_format_,
        "table, coco, voc, yolo or mot [by the contents, which do not tell the last two]");
    add(command, "Input", "--set", "NAME=VALUE", settings_.params,
        "A param: a number, a list, rows in brackets, or @file. For per=frame, a row for each frame");
    add(command, "Input", "--raw", "WxH:FORMAT", settings_.read.raw,
        "Frames with no header, such as 640x480:rgb24: in0, and other inputs named .raw or .bin");

    constexpr std::int64_t huge = std::int64_t{1} << 50;
    add(command, "Options", "--device", "DEVICE", device_, "auto, cpu, cuda or cuda:N [auto]");
    add(command, "Options", "--threads", "N", settings_.options.threads, "At most this many [all cores]")
        ->check(between(0, 4096));
    add_json(command);
    add(command, "Limits", "--max-pixels", "N", settings_.read.max_pixels,
        "Pixels of one image held in memory [1073741824]")
        ->check(between(1, huge));
    add(command, "Limits", "--max-kernel", "N", settings_.limits.kernel, "Taps on a side of a kernel [4095]")
        ->check(between(1, huge));
    add(command, "Limits", "--max-length", "N", settings_.limits.length, "Operators in the pipeline [1000]")
        ->check(between(1, huge));
    add(command, "Limits", "--max-nesting", "N", settings_.limits.nesting, "Brackets open at once in its text [100]")
        ->check(between(1, 1000));
    return command;
  }

  void add_output_options(CLI::App& command) {
    WriteOptions& write = settings_.write;
    add(command, "Output", "-o,--output", "PATH", settings_.outputs,
        "One for each output: a file, a folder/, - for standard output, or a pattern with {stem}, {name}, {dir}, "
        "{index}, {frame} or {box}. A table is printed without one");
    add(command, "Output", "--format", "NAME", format_,
        "Such as png, jpeg, tiff, webp, fits, npy, mp4, y4m, raw, csv, json or text [by the extension; for -, the "
        "input's, or text for a table]");
    add(command, "Output", "--quality", "N", write.quality,
        "JPEG, WebP and video: 1 to 100, at which WebP is lossless [90]");
    add(command, "Output", "--compression", "NAME", write.compression,
        "TIFF: none, lzw, deflate, zstd, packbits or jpeg [none]");
    add(command, "Output", "--level", "N", write.level, "PNG, deflate and zstd: 1 is fastest and 9 smallest [6]");
    command
        .add_flag("--subsample,!--no-subsample", subsample_,
                  "JPEG and Y4M: colour at half size [for JPEG below quality 90]")
        ->group("Output");
    command.add_flag("--big-tiff", write.big_tiff, "TIFF: allow a stack of over 4 GB")->group("Output");
    add(command, "Output", "--tile", "N", write.tile, "TIFF: tiles of N x N pixels, such as 256 [strips]");
    command.add_flag("--strip", settings_.strip, "Drop the input's metadata and colour profile")->group("Output");
    add(command, "Output", "--frame-rate", "N:D", frame_rate_,
        "Video and animations: such as 30000:1001 [the input's, or 25:1]");
    add(command, "Options", "--window", "N", settings_.window,
        "mean_frames and the other *_frames take the last N frames, and give a result for each frame")
        ->check(between(1, 1 << 24));
    command.add_flag("--time", settings_.time, "Report the time taken");
    command.add_flag("-q,--quiet", settings_.quiet, "Print errors only");
  }

  const Settings& settled() {
    as_usage([&] {
      settings_.options.device = parse_device(device_);
      settings_.box_format = parse_box_file_format(box_format_);
      if (!format_.empty()) settings_.write.format = parse_file_format(format_);
      if (!settings_.read.raw.empty()) io::check_raw_format(settings_.read.raw);
    });
    if (subsample_ != 0) settings_.write.subsample = subsample_ > 0;
    settings_.frame_rate_given = !frame_rate_.empty();
    if (settings_.frame_rate_given) {
      settings_.write.frame_rate = frame_rate_ + (frame_rate_.find(':') == std::string::npos ? ":1" : "");
    }
    settings_.write.threads = settings_.options.threads;
    return settings_;
  }

  std::vector<CommandWords> words() const {
    std::vector<CommandWords> commands;
    for (const CLI::App* command : app_.get_subcommands({})) {
      commands.push_back({command->get_name(), command->get_description(), {}});
      for (const CLI::Option* option : command->get_options()) {
        if (option->get_group().empty()) continue;
        std::ranges::copy(option->get_lnames(), std::back_inserter(commands.back().options));
      }
    }
    return commands;
  }

  void check_command(const std::string& word) const {
    const std::vector<CommandWords> commands = words();
    std::vector<std::string_view> names(commands.size());
    std::ranges::transform(commands, names.begin(), &CommandWords::name);
    if (std::ranges::count(names, word) > 0) return;
    throw UsageError(
        fmt::format("'{}' is not a command: expected {}{}", word, one_of(names), did_you_mean(word, names)));
  }

  CLI::App app_{"Runs fused image pipelines on SIMD threads and CUDA, with the same bytes on both.", "pixlane"};
  Settings settings_;
  std::string device_ = "auto";
  std::string format_;
  std::string box_format_ = "auto";
  std::string frame_rate_;
  std::string word_;
  int subsample_ = 0;
  bool markdown_ = false;
  int status_ = 0;
};

int report(const char* message, int status) {
  std::fprintf(stderr, "pixlane: %s\n", message);
  return status;
}

}  // namespace

void print(const std::string& text) { os::File::standard_output().write(text.data(), std::ssize(text)); }

int main(std::vector<std::string> arguments) {
  os::act_as_program();
  try {
    return CommandLine().execute(std::move(arguments));
  } catch (const os::ClosedPipe&) {
    // The reader has all that it wants.
    return 0;
  } catch (const UsageError& error) {
    return report(error.what(), wrong_call);
  } catch (const std::bad_alloc&) {
    return report("out of memory", failed_job);
  } catch (const std::exception& error) {
    return report(error.what(), failed_job);
  }
}

}  // namespace pixlane::cli
