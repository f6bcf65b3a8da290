// Each file adds its part of pixlane._core. pixlane/_core.pyi lists them all.
#pragma once

#include <nanobind/nanobind.h>

namespace pixlane::python {

void bind_labelled(nanobind::module_& module);
void bind_memory(nanobind::module_& module);
void bind_descriptions(nanobind::module_& module);
void bind_define(nanobind::module_& module);
void bind_nodes(nanobind::module_& module);
void bind_pipeline(nanobind::module_& module);
void bind_pieces(nanobind::module_& module);
void bind_eager(nanobind::module_& module);
void bind_accumulator(nanobind::module_& module);
void bind_files(nanobind::module_& module);
void bind_video(nanobind::module_& module);
void bind_trace(nanobind::module_& module);

}  // namespace pixlane::python
