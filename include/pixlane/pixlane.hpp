// All of the public API but files (io.hpp) and OpenCV (opencv.hpp).
#pragma once

#if __cplusplus <= 201703L
#error "pixlane.hpp needs C++20: compile with -std=c++20, or include <pixlane/cxx17.hpp> instead"
#else
#include <pixlane/accumulator.hpp>
#include <pixlane/batch.hpp>
#include <pixlane/define.hpp>
#include <pixlane/describe.hpp>
#include <pixlane/device.hpp>
#include <pixlane/error.hpp>
#include <pixlane/explanation.hpp>
#include <pixlane/formula.hpp>
#include <pixlane/frame_queue.hpp>
#include <pixlane/job.hpp>
#include <pixlane/measure.hpp>
#include <pixlane/memory.hpp>
#include <pixlane/node.hpp>
#include <pixlane/operators.hpp>
#include <pixlane/operators/changing.hpp>
#include <pixlane/operators/color.hpp>
#include <pixlane/operators/formats.hpp>
#include <pixlane/operators/geometry.hpp>
#include <pixlane/operators/inspection.hpp>
#include <pixlane/operators/measure.hpp>
#include <pixlane/operators/neighborhood.hpp>
#include <pixlane/operators/sensor.hpp>
#include <pixlane/operators/stacks.hpp>
#include <pixlane/param.hpp>
#include <pixlane/pipeline.hpp>
#include <pixlane/spec.hpp>
#include <pixlane/state.hpp>
#include <pixlane/table.hpp>
#include <pixlane/view.hpp>
#endif
