/* The C interface, in C99. docs/c.md introduces it.
 *
 *   pixlane_pipeline* blur = NULL;
 *   pixlane_view in = pixlane_view_of(pixels, 480, 640, 3, PIXLANE_U8);
 *   pixlane_view out = pixlane_view_of(blurred, 480, 640, 3, PIXLANE_U8);
 *   if (pixlane_pipeline_create("gaussian(size=5)", NULL, &blur) || pixlane_run(blur, &in, 1, &out, 1, NULL))
 *     puts(pixlane_last_error());
 *   pixlane_pipeline_destroy(blur);
 *
 * - A function that can fail returns a pixlane_status. No C++ exception leaves it, and a handle that it would have made
 *   is null.
 * - A struct starts with `struct_size`, which the caller sets to its `sizeof`, also where the library fills in the
 *   rest. Later releases only add members at the end. Zero is each member's default, and a null pointer to options
 *   stands for all their defaults.
 * - Whatever the library allocates goes back through its `_destroy` function, which takes null too.
 * - Text, paths included, is UTF-8.
 * - Any thread may use any handle, and several may at once, until one destroys it.
 */
#ifndef PIXLANE_PIXLANE_H
#define PIXLANE_PIXLANE_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(_WIN32) && defined(PIXLANE_BUILDING_DLL)
#define PIXLANE_C_API __declspec(dllexport)
#elif defined(_WIN32)
#define PIXLANE_C_API __declspec(dllimport)
#elif defined(__GNUC__)
#define PIXLANE_C_API __attribute__((visibility("default")))
#else
#define PIXLANE_C_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(readability-identifier-naming): C has no namespaces */

/* ---- Errors ---- */

typedef int32_t pixlane_status;
enum {
  PIXLANE_OK = 0,
  PIXLANE_ERROR_ARGUMENT = 1, /**< A value, shape or combination of arguments that the call cannot take. */
  PIXLANE_ERROR_TYPE = 2,     /**< A sample type, channel count or kind of value that an operator does not take. */
  PIXLANE_ERROR_PARSE = 3,    /**< Wrong pipeline text. The message quotes the line and points at the column. */
  PIXLANE_ERROR_IO = 4,       /**< A file that cannot be read or written. */
  PIXLANE_ERROR_DEVICE = 5,   /**< A GPU that is missing, unusable or has failed. */
  PIXLANE_ERROR_MEMORY = 6,   /**< Host, pinned or device memory has run out or reached its cap. */
  PIXLANE_ERROR_INTERNAL = 7, /**< A fault in pixlane itself. */
  PIXLANE_ERROR_FUNCTION = 8  /**< A function that was given to pixlane_define has failed. */
};

/** The message of the latest failure on this thread, or "". It lasts until the next one. */
PIXLANE_C_API const char* pixlane_last_error(void);

/* ---- The process ---- */

/** Such as "0.1.0". */
PIXLANE_C_API const char* pixlane_version(void);
/** The GPUs that pixlane can use. Loads the CUDA driver, if there is one. */
PIXLANE_C_API pixlane_status pixlane_gpu_count(int32_t* count);
/** How many threads a pipeline uses when its options don't say; 0 means all the cores this process may use. */
PIXLANE_C_API pixlane_status pixlane_set_threads(int32_t count);
PIXLANE_C_API void pixlane_string_destroy(char* string);

/** A `cudaStream_t` or `CUstream`. Null is CUDA's legacy default stream. */
typedef struct CUstream_st* pixlane_stream;

/* ---- Views ---- */

/** The type of one sample. A `bool` is a byte. */
typedef int32_t pixlane_type;
enum {
  PIXLANE_TYPE_UNSPECIFIED = 0,
  PIXLANE_U8 = 1,
  PIXLANE_U16 = 2,
  PIXLANE_I16 = 3,
  PIXLANE_U32 = 4,
  PIXLANE_F32 = 5,
  PIXLANE_F16 = 6,
  PIXLANE_F64 = 7,
  PIXLANE_I32 = 8,
  PIXLANE_BOOL = 9
};

typedef int32_t pixlane_kind;
enum {
  PIXLANE_KIND_IMAGE = 0,
  PIXLANE_KIND_ARRAY = 1, /**< Of any rank: a histogram, or the patches of `regions`. */
  PIXLANE_KIND_TABLE = 2, /**< Rows of numbers: boxes, or connected components. */
  PIXLANE_KIND_BATCH = 3  /**< A view for each frame. They share a type and a format, and may differ in size. */
};

/** What the channels mean. spec.hpp describes the bytes of each. */
typedef int32_t pixlane_format;
enum {
  PIXLANE_FORMAT_UNSPECIFIED = 0, /**< For an image: gray, gray and alpha, RGB or RGBA, by its channel count. */
  PIXLANE_FORMAT_GRAY = 1,
  PIXLANE_FORMAT_GRAY_ALPHA = 2,
  PIXLANE_FORMAT_RGB = 3,
  PIXLANE_FORMAT_RGBA = 4,
  PIXLANE_FORMAT_BGR = 5,
  PIXLANE_FORMAT_BGRA = 6,
  /* From here on the format fixes the type and the channels, and a view's own are not read. */
  PIXLANE_FORMAT_NV12 = 7,
  PIXLANE_FORMAT_I420 = 8,
  PIXLANE_FORMAT_YUYV = 9,
  PIXLANE_FORMAT_MONO10P = 10,
  PIXLANE_FORMAT_MONO12P = 11,
  PIXLANE_FORMAT_MONO10PACKED = 12,
  PIXLANE_FORMAT_MONO12PACKED = 13,
  PIXLANE_FORMAT_YUV422_8 = 14,
  PIXLANE_FORMAT_UYVY = 15,
  PIXLANE_FORMAT_NV21 = 16,
  PIXLANE_FORMAT_P010 = 17
};

/** Whether a pixel's channels lie side by side (H x W x C) or each in a plane of its own (C x H x W). */
typedef int32_t pixlane_layout;
enum { PIXLANE_LAYOUT_INTERLEAVED = 0, PIXLANE_LAYOUT_PLANAR = 1 };

typedef int32_t pixlane_memory;
enum {
  PIXLANE_MEMORY_UNKNOWN = 0, /**< pixlane finds out from the pointer. */
  PIXLANE_MEMORY_PAGEABLE = 1,
  PIXLANE_MEMORY_PINNED = 2,
  PIXLANE_MEMORY_DEVICE = 3
};

/** An image, an array, a table or a batch, in memory that someone else owns. Any alignment works. */
typedef struct pixlane_view {
  size_t struct_size;
  pixlane_kind kind;
  pixlane_type type;
  pixlane_format format;
  pixlane_layout layout;
  pixlane_memory memory;
  /** The axes of an array. It is not read for an image, which has 3, or for a table, which has 2. */
  int32_t rank;
  /** Outermost first: height, width and channels for an image in either layout, and rows and columns for a table. */
  int64_t dims[6];
  /** The first row of each plane. If only the first is set, the planes follow one another. */
  void* data[4];
  /** The bytes from one row of a plane to the next, which may be negative. 0 means that there are no gaps; the views
   * that the library gives have the number instead. */
  int64_t stride[4];
  /** A batch has only these two. Read the frames of a batch that the library made with pixlane_view_item. */
  const struct pixlane_view* frames;
  size_t frame_count;
} pixlane_view;

/** An interleaved image without gaps. Set `stride[0]` and `format` afterwards for any other. */
static inline pixlane_view pixlane_view_of(const void* data, int64_t height, int64_t width, int64_t channels,
                                           pixlane_type type) {
  pixlane_view view;
  memset(&view, 0, sizeof view);
  view.struct_size = sizeof view;
  view.rank = 3;
  view.type = type;
  view.dims[0] = height;
  view.dims[1] = width;
  view.dims[2] = channels;
  view.data[0] = (void*)data;
  return view;
}

/** A table without gaps, such as N x 4 boxes or the matrix of a param. */
static inline pixlane_view pixlane_view_of_table(const void* data, int64_t rows, int64_t columns, pixlane_type type) {
  pixlane_view view = pixlane_view_of(data, rows, columns, 0, type);
  view.kind = PIXLANE_KIND_TABLE;
  view.rank = 2;
  return view;
}

/** A batch, which borrows the array `frames`. */
static inline pixlane_view pixlane_view_of_batch(const pixlane_view* frames, size_t count) {
  pixlane_view view;
  memset(&view, 0, sizeof view);
  view.struct_size = sizeof view;
  view.kind = PIXLANE_KIND_BATCH;
  view.frames = frames;
  view.frame_count = count;
  return view;
}

/** The bytes in one row of a plane, without any gap. */
PIXLANE_C_API pixlane_status pixlane_view_row_bytes(const pixlane_view* view, int32_t plane, int64_t* bytes);
/** A frame of a batch, or an entry along the first axis of an array: a patch of N x H x W x C is an image. */
PIXLANE_C_API pixlane_status pixlane_view_item(const pixlane_view* view, int64_t index, pixlane_view* item);
/** A rectangle of an image, as a whole image of its own. */
PIXLANE_C_API pixlane_status pixlane_view_crop(const pixlane_view* view, int64_t x, int64_t y, int64_t width,
                                               int64_t height, pixlane_view* part);
/** The rows in use of a table that a run has written, such as that of `components`. For device memory it waits for
 * `stream`. Fails, and names the rows needed, if there was no room for all. */
PIXLANE_C_API pixlane_status pixlane_view_trim(const pixlane_view* table, pixlane_stream stream, pixlane_view* used);

/* ---- Memory ---- */

/** An image, an array, a table or a batch in memory that the library owns. */
typedef struct pixlane_image pixlane_image;

/** Uninitialised memory without gaps, for a value like `like`, whose pointers, strides and `memory` are not read.
 * Pinned and device memory need a GPU, and `gpu` is its index. */
PIXLANE_C_API pixlane_status pixlane_image_create(const pixlane_view* like, pixlane_memory memory, int32_t gpu,
                                                  pixlane_image** image);
/** The view lasts as long as the image. */
PIXLANE_C_API pixlane_status pixlane_image_view(const pixlane_image* image, pixlane_view* view);
/** Work that the caller has queued on its memory must be complete. */
PIXLANE_C_API void pixlane_image_destroy(pixlane_image* image);

/** Copies between values of one shape and type in any kinds of memory. A host destination is complete on return, and a
 * device destination is ordered on `stream`. */
PIXLANE_C_API pixlane_status pixlane_copy(const pixlane_view* from, const pixlane_view* to, pixlane_stream stream);

/** Keeps the caller's own buffer pinned. It must be destroyed before that buffer is freed. */
typedef struct pixlane_pin pixlane_pin;

/** Pinning is slow, so pin a buffer once and reuse it. */
PIXLANE_C_API pixlane_status pixlane_pin_create(const void* data, size_t bytes, pixlane_pin** pin);
/** 0 if there is no GPU or the system refused. Calls on the buffer then stage it, with the same result. */
PIXLANE_C_API int32_t pixlane_pin_is_pinned(const pixlane_pin* pin);
PIXLANE_C_API void pixlane_pin_destroy(pixlane_pin* pin);

/** Caps the used and cached bytes of one pool; 0 lifts the cap. */
PIXLANE_C_API pixlane_status pixlane_set_memory_limit(pixlane_memory memory, int32_t gpu, int64_t bytes);
/** Gives every pool's cached memory back to the system and the driver. */
PIXLANE_C_API pixlane_status pixlane_release_memory(void);

/* ---- Pipelines ---- */

typedef struct pixlane_pipeline pixlane_pipeline;

/** What `auto` minimises: the time until the result, or the host's CPU time. */
typedef int32_t pixlane_prefer;
enum { PIXLANE_PREFER_LATENCY = 0, PIXLANE_PREFER_LOW_CPU = 1 };

typedef struct pixlane_options {
  size_t struct_size;
  const char* device; /**< "auto", which is the default, "cpu", "cuda" or "cuda:N". */
  int32_t threads;    /**< At most this many. */
  pixlane_prefer prefer;
} pixlane_options;

/** `text` is such as "gray | gaussian(size=5) | canny(50, 150)". */
PIXLANE_C_API pixlane_status pixlane_pipeline_create(const char* text, const pixlane_options* options,
                                                     pixlane_pipeline** pipeline);
/** Its bound calls and states stay usable. */
PIXLANE_C_API void pixlane_pipeline_destroy(pixlane_pipeline* pipeline);
PIXLANE_C_API size_t pixlane_pipeline_input_count(const pixlane_pipeline* pipeline);
PIXLANE_C_API size_t pixlane_pipeline_output_count(const pixlane_pipeline* pipeline);

/** What a pipeline's `previous` remembers of one camera's frames. Calls that are given it take turns. */
typedef struct pixlane_state pixlane_state;

PIXLANE_C_API pixlane_status pixlane_state_create(const pixlane_pipeline* pipeline, pixlane_state** state);
/** Forgets all frames. The next may have any size. */
PIXLANE_C_API pixlane_status pixlane_state_reset(pixlane_state* state);
PIXLANE_C_API void pixlane_state_destroy(pixlane_state* state);

/** What a call gives to one of the pipeline's `param`s. */
typedef struct pixlane_param {
  size_t struct_size;
  const char* name;
  /** A list or rows in host or device memory. With `per=frame` or `per=box`, a first axis counts those. */
  const pixlane_view* values;
  double number; /**< The value if `values` is null. */
} pixlane_param;

typedef struct pixlane_run_options {
  size_t struct_size;
  pixlane_stream stream; /**< Orders the reads and writes of device memory. */
  /** For `regions`: a table of `f32` or `f64` with a box in each row, or a batch with such a table for each frame. */
  const pixlane_view* boxes;
  const pixlane_param* params;
  size_t param_count;
  pixlane_state* state; /**< For `previous`. Without it a call starts afresh. */
} pixlane_run_options;

/** Runs into the caller's memory. Host outputs are complete on return, and device outputs are ordered on the stream. An
 * output with a value for each frame is a batch. An output may overlap an input. A warm call allocates nothing. */
PIXLANE_C_API pixlane_status pixlane_run(const pixlane_pipeline* pipeline, const pixlane_view* inputs,
                                         size_t input_count, const pixlane_view* outputs, size_t output_count,
                                         const pixlane_run_options* options);
/** Allocates the outputs, in device memory if the first input is there, and runs. A table has only its rows in use. */
PIXLANE_C_API pixlane_status pixlane_evaluate(const pixlane_pipeline* pipeline, const pixlane_view* inputs,
                                              size_t input_count, pixlane_image** outputs, size_t output_count,
                                              const pixlane_run_options* options);
/** What the outputs must be, as images with null pointers. Reads no samples, so those of the inputs may be null too. */
PIXLANE_C_API pixlane_status pixlane_output_specs(const pixlane_pipeline* pipeline, const pixlane_view* inputs,
                                                  size_t input_count, pixlane_image** outputs, size_t output_count,
                                                  const pixlane_run_options* options);
/** Compiles, allocates and settles the device for calls like this one, by running it into scratch outputs. */
PIXLANE_C_API pixlane_status pixlane_prepare(const pixlane_pipeline* pipeline, const pixlane_view* inputs,
                                             size_t input_count, const pixlane_run_options* options);
/** How this call would run, and why, as lines for people to read. They go back through pixlane_string_destroy. */
PIXLANE_C_API pixlane_status pixlane_explain(const pixlane_pipeline* pipeline, const pixlane_view* inputs,
                                             size_t input_count, const pixlane_run_options* options, char** text);

/** A call that has been checked and planned, for memory that is filled again and again. Its runs take turns. */
typedef struct pixlane_call pixlane_call;

/** Runs nothing. The call borrows the samples, the boxes and the params' `values`, and reads them anew in each run. It
 * borrows none of the structs. With an `output_count` of 0 it allocates the outputs. */
PIXLANE_C_API pixlane_status pixlane_call_create(const pixlane_pipeline* pipeline, const pixlane_view* inputs,
                                                 size_t input_count, const pixlane_view* outputs, size_t output_count,
                                                 const pixlane_run_options* options, pixlane_call** call);
PIXLANE_C_API pixlane_status pixlane_call_run(pixlane_call* call);
/** The same on another stream than the options'. */
PIXLANE_C_API pixlane_status pixlane_call_run_on(pixlane_call* call, pixlane_stream stream);
/** An output, whether given or allocated. The view lasts as long as the call, and each run overwrites its samples. */
PIXLANE_C_API pixlane_status pixlane_call_output(const pixlane_call* call, size_t index, pixlane_view* view);
PIXLANE_C_API void pixlane_call_destroy(pixlane_call* call);

/* ---- A kernel of one's own: docs/cuda-programmers.md introduces it. ---- */

/** One rectangle of an image for a function to compute. The views are interleaved, and last until it returns. One that
 * lies in the caller's own image has that image's stride and alignment. */
typedef struct pixlane_band {
  size_t struct_size;
  /** Each is larger than `out` by the halo on all four sides, with the border filled in. So pixel (y, x) of `out` is at
   * the place of pixel (y + halo, x + halo) of an input. */
  const pixlane_view* const* inputs;
  size_t input_count;
  const pixlane_view* out;
  /** The column and the row of the first pixel of `out` in the whole image (or patch), and that image's size. */
  int64_t x;
  int64_t y;
  int64_t image_width;
  int64_t image_height;
  pixlane_stream stream; /**< For CUDA: the stream to launch on. */
} pixlane_band;

/** It must write every sample of `out`, and give a pixel the same value in whatever band it comes: bands come in any
 * order and size, and may overlap. Several threads may call it at once. Any status but PIXLANE_OK ends the pipeline's
 * call with PIXLANE_ERROR_FUNCTION. */
typedef pixlane_status (*pixlane_band_function)(const pixlane_band* band, void* user_data);

/** For such a function to say why it fails: `return pixlane_fail("no table is loaded");`. */
PIXLANE_C_API pixlane_status pixlane_fail(const char* message);

typedef struct pixlane_definition {
  size_t struct_size;
  pixlane_band_function cpu;  /**< Computes a band in host memory. */
  pixlane_band_function cuda; /**< Queues the work for a band in device memory on its stream, and need not wait. */
  void* user_data;            /**< Goes to both. It must last as long as pipelines run the stage. */
  /** How many pixels it reads on each side of its own, up to 512. With any, the stage takes `border` and `value`. */
  int32_t halo;
  /** Of the output. By default, those of the first input. */
  pixlane_type type;
  int32_t channels;
  /** How many images it takes, up to 8. They have one size. Default: 1. */
  int32_t inputs;
  /** If set, other images are refused before a function sees them. */
  pixlane_type input_type;
  int32_t input_channels;
} pixlane_definition;

/** Makes `name` an operator for this process's pipeline text. It runs only where it has a function, and with both,
 * `auto` may choose either. To define a name again changes only the pipelines that are made afterwards. */
PIXLANE_C_API pixlane_status pixlane_define(const char* name, const pixlane_definition* definition);

/* ---- Files: docs/files.md has the formats. The path "-" is standard input or output. ---- */

typedef struct pixlane_read_options {
  size_t struct_size;
  int64_t frame;      /**< The page or frame that pixlane_read and pixlane_decode give. */
  int64_t max_pixels; /**< A larger frame is refused before any memory is taken for it. Default: 2^30. */
  const char* raw;    /**< For frames with no header: their size and format, such as "1920x1080:rgb24". */
  const char* matrix; /**< "bt601", the default, or "bt709": how YUV becomes RGB where the file does not say. */
} pixlane_read_options;

PIXLANE_C_API pixlane_status pixlane_read(const char* path, const pixlane_read_options* options, pixlane_image** image);
/** All pages or frames, as a batch. */
PIXLANE_C_API pixlane_status pixlane_read_frames(const char* path, const pixlane_read_options* options,
                                                 pixlane_image** frames);
/** As pixlane_read, for the bytes of a file. */
PIXLANE_C_API pixlane_status pixlane_decode(const void* data, size_t bytes, const pixlane_read_options* options,
                                            pixlane_image** image);
/** All the boxes of a CSV, COCO or Pascal VOC file, as a table of x, y, width and height in `f32`. */
PIXLANE_C_API pixlane_status pixlane_read_boxes(const char* path, pixlane_image** boxes);

typedef struct pixlane_write_options {
  size_t struct_size;
  const char* format;      /**< Such as "png". Default: by the extension. */
  const char* compression; /**< TIFF: "none", the default, "lzw", "deflate", "zstd", "packbits" or "jpeg". */
  const char* frame_rate;  /**< Video and animations: frames to seconds. Default: "25:1". */
  int32_t quality;         /**< JPEG, WebP and video: 1 to 100. Default: 90. */
  int32_t level;           /**< PNG, deflate and zstd: from 1, the fastest, to 9, the smallest. Default: 6. */
} pixlane_write_options;

/** The file appears whole or not at all. A batch becomes its pages or frames. */
PIXLANE_C_API pixlane_status pixlane_write(const char* path, const pixlane_view* view,
                                           const pixlane_write_options* options);

/* NOLINTEND(readability-identifier-naming) */

#ifdef __cplusplus
}
#endif

#endif
