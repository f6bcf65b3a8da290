/* Finds the edges in an image through the C interface, and shows how the pipeline runs.
 *
 *   cc edges.c -lpixlane -o edges && ./edges photo.jpg edges.png
 */
#include <pixlane/pixlane.h>
#include <stdio.h>

int main(int argc, char** argv) {
  pixlane_pipeline* pipeline = NULL;
  pixlane_image* photo = NULL;
  pixlane_image* edges = NULL;
  char* explanation = NULL;
  pixlane_view in = {.struct_size = sizeof in};
  pixlane_view out = {.struct_size = sizeof out};
  if (argc != 3) {
    fputs("usage: edges INPUT OUTPUT\n", stderr);
    return 2;
  }

  const int failed = pixlane_pipeline_create("gray | filter(gauss159) | canny(50, 150)", NULL, &pipeline) ||
                     pixlane_read(argv[1], NULL, &photo) || pixlane_image_view(photo, &in) ||
                     pixlane_explain(pipeline, &in, 1, NULL, &explanation) ||
                     pixlane_evaluate(pipeline, &in, 1, &edges, 1, NULL) || pixlane_image_view(edges, &out) ||
                     pixlane_write(argv[2], &out, NULL);
  if (failed) {
    fprintf(stderr, "%s\n", pixlane_last_error());
  } else {
    fputs(explanation, stdout);
  }

  pixlane_string_destroy(explanation);
  pixlane_image_destroy(edges);
  pixlane_image_destroy(photo);
  pixlane_pipeline_destroy(pipeline);
  return failed;
}
