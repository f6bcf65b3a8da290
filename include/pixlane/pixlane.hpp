// All of the public API but files (io.hpp) and OpenCV (opencv.hpp).
#pragma once

#include <pixlane/accumulator.hpp>
#include <pixlane/batch.hpp>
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
#include <pixlane/operators/color.hpp>
#include <pixlane/operators/formats.hpp>
#include <pixlane/operators/geometry.hpp>
#include <pixlane/operators/measure.hpp>
#include <pixlane/operators/neighborhood.hpp>
#include <pixlane/operators/sensor.hpp>
#include <pixlane/pipeline.hpp>
#include <pixlane/spec.hpp>
#include <pixlane/table.hpp>
#include <pixlane/view.hpp>
