/* What a lane of warp_helpers.bpf.c is given, and what it answers. */
#pragma once

enum { LEADER, BALLOT, ADD, MIN, MAX, AND, OR, XOR, SECTORS, CONFLICTS, SHUFFLE, ANSWERS };

struct lane {
    unsigned long long number, size, access, path;
    unsigned long long answers[ANSWERS];
};
