/* The NVTX loops that bench.py times, and launches on the GPU's double: cuda LOOP COUNT. */
#include <nvtx3/nvToolsExt.h>
#include <stdlib.h>
#include <string.h>

#include "../double/double.h"

/* Forty kernels in turn, of lengths that vary by a quarter. */
static void launches(long count)
{
    static char symbols[40][16];
    double_init();
    for (long i = 0; i < count; i++) {
        char *symbol = symbols[i % 40];
        if (!*symbol)
            stpcpy(symbol, "kernel_")[0] = (char)('A' + i);
        double_settings.registers = (uint16_t)(16 + i % 40);
        double_launch(symbol, 1000 + (uint64_t)(i % 40 * 20 + random() % 256));
        if (i % 1000 == 999)
            double_synchronize();
    }
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long count = strtol(argv[2], NULL, 10);
    if (!strcmp(argv[1], "launches"))
        launches(count);
    if (!strcmp(argv[1], "plain"))
        for (long i = 0; i < count; i++) {
            nvtxRangePushA("empty");
            nvtxRangePop();
        }
    if (!strcmp(argv[1], "domain")) {
        nvtxDomainHandle_t domain = nvtxDomainCreateA("bench");
        nvtxEventAttributes_t event = {
            NVTX_VERSION, sizeof event, .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
            .message.registered = nvtxDomainRegisterStringA(domain, "empty")};
        for (long i = 0; i < count; i++) {
            nvtxDomainRangePushEx(domain, &event);
            nvtxDomainRangePop(domain);
        }
    }
    return 0;
}
