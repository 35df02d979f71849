// Stands in for a V4L2 driver under the real OpenCV and FFmpeg, built on the kernel's headers.
//
// The folder named by CAMERA_DIR is the world. `scene` holds one byte, which fills each frame as it
// is taken; a device's own file holds its fourcc; `state` is "busy", "gone", or the
// fourcc of the one device that is gone.
// As a camera does when nobody reads it, it fills a buffer as soon as that is queued.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/videodev2.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { WIDTH = 64, HEIGHT = 48, LENGTH = WIDTH * HEIGHT * 2, MOST = 16 };

static struct device {
  unsigned format, queue[MOST], head, tail;
  struct timespec taken[MOST];
  unsigned char *buffers[MOST];
} devices[256];

static const char *world(const char *name) {
  static char text[32];
  char path[4096];
  snprintf(path, sizeof path, "%s/%s", getenv("CAMERA_DIR"), name);
  memset(text, 0, sizeof text);
  FILE *file = fopen(path, "rb");
  if (file) {
    fread(text, 1, sizeof text - 1, file);
    fclose(file);
  }
  return text;
}

static int answer(struct device *device, unsigned request, void *argument) {
  struct v4l2_buffer *buffer = argument;
  struct v4l2_pix_format *pixels = &((struct v4l2_format *)argument)->fmt.pix;
  if (!strcmp(world("state"), "gone") || !memcmp(world("state"), &device->format, 4)) return ENODEV;
  int is_busy = !strcmp(world("state"), "busy");
  switch (request) {
    case VIDIOC_QUERYCAP:
      ((struct v4l2_capability *)argument)->capabilities = V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING;
      return 0;
    case VIDIOC_G_INPUT:
      *(int *)argument = 0;
      return 0;
    case VIDIOC_S_FMT:
      if (is_busy) return EBUSY;  // or else it gives the one format that it has
    case VIDIOC_G_FMT:
      *pixels = (struct v4l2_pix_format){WIDTH, HEIGHT, device->format, 1, WIDTH * 2, LENGTH};
      return 0;
    case VIDIOC_REQBUFS:
      device->head = device->tail = 0;
      if (*(unsigned *)argument > MOST) *(unsigned *)argument = MOST;
      return is_busy ? EBUSY : 0;
    case VIDIOC_QUERYBUF:
      buffer->length = LENGTH;
      buffer->m.offset = buffer->index + 1;
      return 0;
    case VIDIOC_QBUF:
      for (int at = 0, scene = *world("scene"); at < LENGTH; at++)  // luma or the low byte, then chroma or the high one
        device->buffers[buffer->index][at] = at % 2 ? 128 : scene;
      clock_gettime(CLOCK_MONOTONIC, &device->taken[buffer->index]);
      device->queue[device->tail++ % MOST] = buffer->index;
      return 0;
    case VIDIOC_DQBUF:
      if (device->head == device->tail) return EINVAL;
      buffer->index = device->queue[device->head++ % MOST];
      buffer->length = buffer->bytesused = LENGTH;
      TIMESPEC_TO_TIMEVAL(&buffer->timestamp, &device->taken[buffer->index]);
      return 0;
    case VIDIOC_ENUMINPUT:
    case VIDIOC_STREAMON:
    case VIDIOC_STREAMOFF:
      return 0;
  }
  return ENOTTY;
}

int ioctl(int descriptor, unsigned long request, ...) {
  va_list rest;
  va_start(rest, request);
  void *argument = va_arg(rest, void *);
  va_end(rest);
  if (_IOC_TYPE(request) != 'V')
    return ((int (*)(int, unsigned long, void *))dlsym(RTLD_NEXT, "ioctl"))(descriptor, request, argument);
  if (pread(descriptor, &devices[descriptor].format, 4, 0) < 0) return -1;  // it is closed
  int error = answer(&devices[descriptor], request, argument);
  if (error) errno = error;
  return error ? -1 : 0;
}

// A buffer's offset is no multiple of a page, so no other mapping is taken for one.
void *mmap64(void *at, size_t length, int use, int flags, int descriptor, off64_t offset) {
  void *(*real)(void *, size_t, int, int, int, off64_t) = dlsym(RTLD_NEXT, "mmap64");
  if (offset < 1 || offset > MOST) return real(at, length, use, flags, descriptor, offset);
  return devices[descriptor].buffers[offset - 1] =
             real(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void *mmap(void *at, size_t length, int use, int flags, int descriptor, off_t offset) {
  return mmap64(at, length, use, flags, descriptor, offset);
}
