#include "common/progress.h"
#include "export/formats.h"

bool check_otf2_output(const char *path G_GNUC_UNUSED)
{
    return FAIL("this kprof was built without libotf2 3.0 or later; install it and build again");
}

bool export_otf2(const struct job *job G_GNUC_UNUSED, const char *path)
{
    return check_otf2_output(path);
}
