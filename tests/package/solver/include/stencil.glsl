#pragma once

// Row `i` of A·x, where A has 4 on its diagonal and -1 beside it.
#define STENCIL(x, i, n) (4 * x[i] - (i > 0 ? x[i - 1] : 0) - (i + 1 < n ? x[i + 1] : 0))
