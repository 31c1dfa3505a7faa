/* Answers a replayed job's request with the reply that the original was given. */
#pragma once

#include "worker/gateway/performer.h"

extern const Performer playback_performer;
