// Masks the secrets in a command line: the values of arguments that name a password, token, secret
// or key, and the credentials in URLs. It errs on the side of masking.
#pragma once

#include <stddef.h>

// Joins arguments with spaces, as far as they fit, with each secret written as ***. An argument
// that is itself a command line, as after `sh -c`, is searched too.
void secrets_join_masked(char *text, size_t capacity, char *const *arguments);
