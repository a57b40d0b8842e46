// Kernels for AMD's GPUs. Unlike other functions, they get their arguments through a pointer, and
// their place in the grid in registers. They use only the compiler's built-ins, and no library.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define GROUP 64

static uint lane(void) { return __builtin_amdgcn_workitem_id_x(); }

static uint column(void) {
  return __builtin_amdgcn_workgroup_id_x() * __builtin_amdgcn_workgroup_size_x() + lane();
}

static uint row(void) {
  return __builtin_amdgcn_workgroup_id_y() * __builtin_amdgcn_workgroup_size_y() +
         __builtin_amdgcn_workitem_id_y();
}

static void meet(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

kernel void nothing(void) {}

kernel void scale_and_add(global float *y, global const float *x, float a, uint count) {
  if (column() < count)
    y[column()] += a * x[column()];
}

kernel void volume(global uint *out) {
  uint depth = __builtin_amdgcn_workgroup_id_z() + __builtin_amdgcn_workitem_id_z();
  out[(depth * __builtin_amdgcn_grid_size_y() + row()) * 1024 + column()] = depth;
}

typedef struct {
  char tag;
  short bias;
  double weights[3];
  float3 direction;
} Settings;

kernel void arguments(global double *out, Settings settings, uchar small, long wide, half2 pair) {
  out[column()] = settings.weights[lane() % 3] * settings.bias + settings.direction.z / small +
                  wide / settings.tag + pair.x * pair.y;
}

kernel void sum(global atomic_int *total, global const int *values, local int *partial) {
  partial[lane()] = values[column()];
  for (uint step = GROUP / 2; step; step /= 2) {
    meet();
    if (lane() < step)
      partial[lane()] += partial[lane() + step];
  }
  if (lane() == 0)
    __opencl_atomic_fetch_add(total, partial[0], __ATOMIC_RELAXED,
                              __OPENCL_MEMORY_SCOPE_DEVICE);
}

kernel void multiply(global float4 *c, global const float4 *a, constant float *b, uint size,
                     local float4 *tile) {
  float4 product = 0;
  for (uint k = 0; k < size; k++) {
    tile[lane()] = a[row() * size + k];
    meet();
    product += tile[k % GROUP] * b[k];
  }
  c[row() * size + column()] = product;
}

// Too large for registers, so it lies in scratch memory.
kernel void histogram(global uint *most, global const uchar *bytes, uint count) {
  uint bins[256] = {0};
  for (uint at = column(); at < count; at += GROUP)
    bins[bytes[at]]++;
  most[column()] = bins[bytes[0]];
}

kernel void escape_time(global ushort *steps, float left, float top, float pitch) {
  float x = 0, y = 0;
  ushort step = 0;
  for (; step < 1000 && x * x + y * y < 4; step++) {
    float next = x * x - y * y + left + pitch * column();
    y = 2 * x * y + top + pitch * row();
    x = next;
  }
  steps[row() * 1024 + column()] = step;
}

kernel void vote(global ulong *masks, global const int *values) {
  int own = values[column()];
  int neighbour = __builtin_amdgcn_ds_bpermute((lane() ^ 1) * 4, own);
  switch (__builtin_amdgcn_readfirstlane(own)) {
  case 0:
    masks[0] = __builtin_amdgcn_ballot_w64(own > neighbour);
    break;
  case 7:
    masks[1] = __builtin_amdgcn_mov_dpp(own, 0x111, 0xf, 0xf, true);
    break;
  case 9:
    __builtin_trap();
  }
}

__attribute__((noinline)) static long fill(int *cells, int count) {
  for (int at = 0; at < count; at++)
    cells[at] = at * column();
  return cells[count / 2];
}

extern float elsewhere(float16);

kernel void calls(global long *out, global float16 *vectors, int count) {
  int cells[32];
  out[column()] = fill(cells, count) + cells[lane() & 31] + elsewhere(vectors[row()]);
}
