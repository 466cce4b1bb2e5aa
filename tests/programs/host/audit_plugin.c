// An empty LD_AUDIT library. The loader then sizes static TLS before it sees any preload.
#include <link.h>

unsigned la_version(unsigned version) {
    return version;
}
