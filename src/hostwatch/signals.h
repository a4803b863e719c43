/* The program's view of the two signals that the watch takes over.
 *
 * A fault with its signal blocked ends a process, so neither is ever really blocked. In its place
 * SIGSTKFLT, which nothing sends, says that the program has blocked SIGSEGV. The kernel and the C
 * library then carry that bit through new threads, handlers and siglongjmp. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* The first word of a sigset_t, which holds every signal. */
uint64_t signals_of_set(const sigset_t *set);
void signals_into_set(sigset_t *set, uint64_t signals);

uint64_t signals_to_real(uint64_t programs);
/* The real mask does not hold SIGTRAP and SIGSTKFLT; they are taken from `remembered`. */
uint64_t signals_from_real(uint64_t real, uint64_t remembered);

/* For a thread whose mask was set past the hooks. Gives the mask as the program sees it. */
uint64_t signals_adopt_mask(void);

typedef int sigaction_function(int, const struct sigaction *, struct sigaction *);

/* Does what sigaction does for the program. Until the watch starts, and for other signals, it only
 * translates the action's mask for `real`. */
int signals_set_action(sigaction_function *real, int number, const struct sigaction *action,
                       struct sigaction *old);

/* The action has been set in another way, with an empty mask. */
void signals_forget_action_mask(int number);

/* The rest is for the module itself. */

extern void (*signals_before_death)(void);

bool signals_take_over(sigaction_function *real, void (*handler)(int, siginfo_t *, void *));
void signals_give_back(void);

/* Does with a signal what the kernel would have done without the watch. */
void signals_forward(int number, siginfo_t *info, ucontext_t *context);

/* All but those that an instruction raises. */
uint64_t signals_asynchronous(void);
