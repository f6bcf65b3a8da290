#!/usr/bin/env bash
# Puts in FOLDER a copy of the system's libtiff that does not need libjbig, which is under the GPL and so cannot go into
# the wheel. A few functions of our own take its place, and make reading a JBIG image fail with a message. The rest is
# the distribution's own build, with its security fixes.
#
#   scripts/libtiff_without_jbig.sh FOLDER
set -euo pipefail

library=$(pkg-config --variable=libdir libtiff-4)/libtiff.so
copy=$1/$(patchelf --print-soname "$library")
mkdir -p "$1"
cp -L "$library" "$copy"
patchelf --replace-needed libjbig.so.0 libabsent_codec.so "$copy"

# libtiff reports jbg_strerror's text once jbg_dec_in has failed, and pixlane never writes JBIG.
cc -shared -fPIC -Wl,-soname,libabsent_codec.so -o "$1/libabsent_codec.so" -x c - <<'END'
const char* jbg_strerror(void) { return "this build of pixlane does not read JBIG; convert the file with tiffcp"; }
int jbg_dec_in(void) { return -1; }
int jbg_newlen(void) { return -1; }
unsigned long jbg_dec_getsize(void) { return 0; }
void* jbg_dec_getimage(void) { return 0; }
void jbg_dec_init(void) {}
void jbg_dec_free(void) {}
void jbg_enc_init(void) {}
void jbg_enc_out(void) {}
void jbg_enc_free(void) {}
END
