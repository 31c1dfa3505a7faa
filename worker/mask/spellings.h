/* The ways in which programs write a secret into a URL or into JSON. */
#pragma once

#include "worker/mask/masker.h"

/* Adds the value as it is, and in each of those ways. */
void spellings_add(MaskSet *set, const char *value);
