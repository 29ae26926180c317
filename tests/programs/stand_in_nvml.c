/* Answers the NVML calls that tfprobe makes as a machine with one idle GPU would. */
#include <string.h>

int nvmlInitWithFlags(unsigned flags) { return 0; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = 1; return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **handle) { *handle = (void *)8; return 0; }
int nvmlDeviceGetName(void *handle, char *name, unsigned size) { strncpy(name, "Stand-in GPU", size); return 0; }
int nvmlDeviceGetUtilizationRates(void *handle, unsigned *rates) { rates[0] = 25; return 0; }

int nvmlDeviceGetMemoryInfo(void *handle, unsigned long long *total_free_used) {
    total_free_used[0] = 16000, total_free_used[1] = 15000, total_free_used[2] = 1000;
    return 0;
}
