# Writes OUTPUT, a source file that defines kernel_files() from the .cuh files in FOLDER, and from the headers SHARED.
file(GLOB files ${FOLDER}/*.cuh ${SHARED})
set(entries "")
list(LENGTH files count)
foreach(file IN LISTS files)
  get_filename_component(name ${file} NAME)
  file(READ ${file} text)
  string(APPEND entries "    {\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"cuda/nvrtc.hpp\"

static constexpr pixlane::gpu::KernelFile files[${count}] = {
${entries}};

std::span<const pixlane::gpu::KernelFile> pixlane::gpu::kernel_files() { return files; }
")
