#pragma once

/* The style sheet of statements, for screens and for A4 and Letter. */
extern const char page_style[];
