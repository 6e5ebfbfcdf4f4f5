// SIGINT and SIGTERM. They always have a handler, because process 1 of a container gets no default actions.
#pragma once

namespace freshet {

// From now on a signal ends the process at once, as does one that was deferred. The status is that of death
// by the signal, or 128 plus its number in process 1.
void exit_on_stop_signals();

// From now on the first signal only requests a stop, for work that has something to save or remove. A later
// one still ends the process. Returns a descriptor that is readable from the request on. Throws Error.
int defer_stop_signals();

bool is_stop_requested();

}  // namespace freshet
