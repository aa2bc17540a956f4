/* For the comparisons of sorts and sequences. */
#pragma once

/* -1, 0 or 1, without the overflow of a subtraction. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
