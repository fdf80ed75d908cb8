/* Part of opscope.h. Generated from the Rust source by tools/capi/tests/header.rs: do not edit. */

#ifndef OPSCOPE_ABI_H
#define OPSCOPE_ABI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The version of this layout and of the C functions.
#define OPSCOPE_ABI_VERSION 1

// The tape is sent to the sampler each time its head reaches a multiple of this.
#define OPSCOPE_PAGE_WORDS 2048

// The multiplier that spreads call edges over their table.
#define OPSCOPE_LINK_SPREAD 6364136223846793005

// The `site` of a link that is not in use.
#define OPSCOPE_VACANT 9223372036854775807

// What a push adds to a stack's state: one frame, and one to the count of pushes.
#define OPSCOPE_PUSH 4294967297

// A published position with this bit set holds a function id and a pc. Any other is an address.
#define OPSCOPE_INDEXED 9223372036854775808ull

// The id of `[unknown]`, for a function that has not been registered.
#define OPSCOPE_UNKNOWN_FUNCTION 1

// The watermark `stack`, in frames.
#define OPSCOPE_STACK 0

// The watermark `heap`, in bytes.
#define OPSCOPE_HEAP 1

// The counter of allocations. That of their bytes follows it.
#define OPSCOPE_ALLOCATIONS 0

// The counter of memory reads. That of their bytes follows it.
#define OPSCOPE_READS 2

// The counter of memory writes. That of their bytes follows it.
#define OPSCOPE_WRITES 4

// The length of a probe's array of counters.
#define OPSCOPE_COUNTER_SLOTS 1024

// The length of a probe's array of watermarks.
#define OPSCOPE_GAUGE_SLOTS 64

// How much a profiler records. Each level adds to the one before it.
typedef enum opscope_level {
  // Nothing.
  OPSCOPE_LEVEL_OFF,
  // Wall and CPU time by stack, bytecode and phase; watermarks; the host's counters.
  OPSCOPE_LEVEL_SAMPLE,
  // The exact count of every call, bytecode, branch edge and opcode pair.
  OPSCOPE_LEVEL_COUNT,
  // The exact duration of every call and phase.
  OPSCOPE_LEVEL_TIME,
  // Every bytecode and event, as a record in the file.
  OPSCOPE_LEVEL_TRACE,
} opscope_level;

// What a probe does for a bytecode. It follows from the level and the flight recorder.
typedef enum opscope_mode {
  // Nothing.
  OPSCOPE_MODE_OFF,
  // Publishes its position.
  OPSCOPE_MODE_SAMPLE,
  // Also counts it.
  OPSCOPE_MODE_COUNT,
  // Publishes its position and writes it on the tape: at level `trace`, or with a history.
  OPSCOPE_MODE_RECORD,
} opscope_mode;

// Where a thread's sampled stacks come from.
typedef enum opscope_stacks {
  // From the frames that the host enters and exits.
  OPSCOPE_STACKS_SHADOW,
  // The host calls `opscope_offer` before each change of its own stack. All the time since the
  // sampler asked goes to the stack that it then gives, blocked time included.
  OPSCOPE_STACKS_POLLED,
  // The host calls `opscope_submit` when its own timer fires. The running time since the last submission
  // goes to that stack, and blocked time shows as `[waiting]`.
  OPSCOPE_STACKS_SIGNALLED,
} opscope_stacks;

// What sort of code a frame runs.
typedef enum opscope_kind {
  // A function or method of the guest language.
  OPSCOPE_KIND_GUEST,
  // A block inside a method. Its signature ends in `[]`.
  OPSCOPE_KIND_BLOCK,
  // A function of the host, called by the guest.
  OPSCOPE_KIND_NATIVE,
  // A named stretch of work that is not a function.
  OPSCOPE_KIND_ZONE,
} opscope_kind;

// What an instruction is to a reader of the source.
typedef enum opscope_role {
  // An ordinary instruction. Any targets are the interpreter's own business, such as a slow path.
  OPSCOPE_ROLE_PLAIN,
  // A decision of the guest program: its successors are branches to cover.
  OPSCOPE_ROLE_BRANCH,
  // An operand, or an instruction that the one before it usually runs or skips without a dispatch.
  // A count of zero does not mean that its line was missed.
  OPSCOPE_ROLE_FUSED,
} opscope_role;

// Where control goes after an instruction, unless the host reports a taken branch.
typedef enum opscope_flow {
  // To the following instruction.
  OPSCOPE_FLOW_FOLLOWING,
  // To the pc in `jump`.
  OPSCOPE_FLOW_JUMP,
  // Out of the function.
  OPSCOPE_FLOW_LEAVE,
} opscope_flow;

// How much a log event matters.
typedef enum opscope_priority {
  // 0.
  OPSCOPE_PRIORITY_DEBUG,
  // 1.
  OPSCOPE_PRIORITY_INFO,
  // 2.
  OPSCOPE_PRIORITY_WARNING,
  // 3.
  OPSCOPE_PRIORITY_ERROR,
} opscope_priority;

// How control got to a callee.
typedef enum opscope_transfer {
  // A call.
  OPSCOPE_TRANSFER_CALL,
  // A call that replaced its caller's frame.
  OPSCOPE_TRANSFER_TAIL_CALL,
  // The resumption of a generator, which is not a call of it.
  OPSCOPE_TRANSFER_RESUME,
} opscope_transfer;

typedef struct opscope_profiler opscope_profiler;

typedef struct opscope_task opscope_task;

typedef struct opscope_walk opscope_walk;

// The counters of one instruction.
typedef struct opscope_site {
  // How often it was dispatched.
  uint64_t count;
  // How often it branched to its first target.
  uint64_t taken;
} opscope_site;

// An entry in a caller's table of call edges: a key of two words, and its edge.
typedef struct opscope_link {
  // The kind of transfer, above 32 bits of the position's distance from the caller's origin.
  uint64_t site;
  // The callee, as in a frame.
  uint64_t callee;
  // How often the edge was followed.
  uint64_t *calls;
  // The callee's counters.
  struct opscope_block *block;
} opscope_link;

// One thread's counters for one function on one class of receiver.
typedef struct opscope_block {
  // The counters, by pc.
  struct opscope_site *sites;
  // How many there are.
  uint32_t len;
  // The id of the first on the tape.
  uint32_t base;
  // The hash table of the call edges that start here.
  struct opscope_link *links;
  // Its length, a power of two, less one.
  uint64_t link_mask;
  // How often the thread came back here from another block.
  uint64_t returns;
  // How many steps lay past the counters: misuse, unless the function is `[other]` or `[unknown]`.
  uint64_t strays;
} opscope_block;

// One frame of the shadow stack.
typedef struct opscope_slot {
  // The receiver's class, above 32 bits of function id. The sampler reads nothing else.
  uint64_t callee;
  // The caller's position, which is published again when this frame returns.
  uint64_t position;
  // This thread's counters for the callee. Valid in the modes count and record.
  struct opscope_block *block;
  // Where the function's code starts, if the host publishes addresses.
  uint64_t origin;
} opscope_slot;

// The frames that a thread has entered. Frame 0 is a root that stands for the host.
typedef struct opscope_stack {
  // The number of pushes so far, above 32 bits of depth. Storing it publishes the frames.
  uint64_t state;
  // The frames. Growing publishes a larger copy; the old ones live as long as the probe.
  struct opscope_slot *frames;
  // The inline path does not pop at this depth or below.
  uint64_t floor;
  // The inline path does not push at this depth or above: the peak so far.
  uint64_t ceiling;
} opscope_stack;

// A ring of words that overwrites its oldest.
typedef struct opscope_tape {
  // The words. Storing one publishes the head before it, so a reader can tell that it was overtaken.
  uint32_t *words;
  // Their number, less one.
  uint64_t mask;
  // How many were ever written. Storing it publishes them.
  uint64_t head;
  // Twice the number that were not bytecodes, plus one while more of those are being written.
  uint64_t others;
} opscope_tape;

// A watermark. All three values are signed.
typedef struct opscope_gauge {
  // The value.
  uint64_t current;
  // The highest value; the lowest possible one until the watermark is used.
  uint64_t peak;
  // The value beyond which the peak's stack is captured again.
  uint64_t restack;
} opscope_gauge;

// A probe, as the inline code sees it.
typedef struct opscope_probe {
  // The sampler adds one to ask for this thread's attention.
  uint64_t request;
  // For each mode: the last request answered, if calls may take the inline path
  // of that mode, else 0. So one comparison checks both the mode and the sampler's flag.
  uint64_t gates[4];
  // The instruction that is running: an address, or bit 63 with a function id above a pc.
  uint64_t position;
  // The shadow stack.
  struct opscope_stack stack;
  // The counter of the last call that an inline path followed. The next one adds that call to it: by then
  // the address is known, whereas a store to one that is still being looked up holds up later loads.
  // Storing a counter publishes this field.
  uint64_t *owed;
  // What a step does: a `Mode`.
  uint64_t mode;
  // The mode, once the host has asked for it since it last changed or the stack was lost.
  uint64_t settled;
  // Whether bytecodes are counted in place.
  uint64_t counts_sites;
  // Whether calls and branches are counted.
  uint64_t counts_edges;
  // The latest bytecodes and events.
  struct opscope_tape tape;
  // The number of the byte whose allocation is sampled next.
  uint64_t next_allocation;
  // The last request answered. It is stored after the answer and before the stack next changes.
  uint64_t answered;
  // The rest of the probe, for the C library.
  void *owner;
  // The watermarks.
  struct opscope_gauge gauges[OPSCOPE_GAUGE_SLOTS];
  // The counters.
  uint64_t counters[OPSCOPE_COUNTER_SLOTS];
} opscope_probe;

// How to profile. Begin with `opscope_defaults()`. A number that is 0, or a pointer that is NULL, means
// the default, except for `level`.
typedef struct opscope_options {
  // An `opscope_level`.
  uint32_t level;
  // Samples a second; by default 1,000.
  uint32_t rate_hz;
  // How many records each thread's flight recorder keeps.
  size_t history;
  // The file to append to. An existing file is replaced only if it is empty or a profile.
  const char *output;
  // The size at which the file stops taking the timeline and the trace; by default 1 GiB.
  uint64_t max_file_bytes;
  // How many distinct stacks are kept; by default 2^20.
  size_t max_stacks;
  // At level `time`, calls at least this long go on the timeline; by default 1 ms.
  uint64_t span_threshold_ns;
  // What `opscope_charge` counts in, such as "gas".
  const char *cost_unit;
  // Labels of the form "key=value".
  const char *const *labels;
  // How many labels there are.
  size_t label_count;
  // At level `trace`, drop and count records rather than wait when a ring is full.
  bool lossy;
  // Set this if the host does not step through bytecodes, so that their counts are absent rather than 0.
  bool no_bytecodes;
  // Lets OPSCOPE_OUTPUT, OPSCOPE_LEVEL, OPSCOPE_RATE and OPSCOPE_HISTORY change these options. If there is
  // then no output, nothing is started, and `opscope_error()` is empty.
  bool from_environment;
} opscope_options;

// One instruction. Every field but `pc` and `opcode` may be left 0.
typedef struct opscope_instruction {
  // Its offset in the function, in the unit that the host steps by.
  uint32_t pc;
  // The source line, from 1.
  uint32_t line;
  // The opcode's name.
  const char *opcode;
  // The source column, from 1.
  uint32_t column;
  // An `opscope_flow`.
  uint32_t flow;
  // Where an `OPSCOPE_FLOW_JUMP` goes.
  uint32_t jump;
  // An `opscope_role`.
  uint32_t role;
  // The pcs where a taken branch can go.
  const uint32_t *targets;
  // How many targets there are.
  size_t target_count;
} opscope_instruction;

// A function. Every field but `name` may be left 0. Nothing is kept, so all of it may be temporary.
typedef struct opscope_definition {
  // The name; for a method, the selector without its class.
  const char *name;
  // The file that defines it.
  const char *file;
  // The line of its definition, from 1.
  uint32_t line;
  // An `opscope_kind`.
  uint32_t kind;
  // Its instructions.
  const struct opscope_instruction *instructions;
  // How many instructions there are.
  size_t instruction_count;
  // The class that defines it.
  const char *class_name;
  // The `opscope_source_hash` of the file. Without it, reports do not show the source.
  uint64_t file_hash;
} opscope_definition;

// The host's function that pushes its frames, leaf first. It must return, and make no call on the probe.
typedef void (*opscope_walker)(struct opscope_walk *walk, void *data);

#ifndef OPSCOPE_DISABLED
#ifdef __cplusplus
extern "C" {
#endif

// Internal: a call that the inline path did not take.
void opscope_general_call(struct opscope_probe *probe, uint64_t callee);

// Internal: a tail call or resumption that the inline path did not take.
void opscope_general_transfer(struct opscope_probe *probe, uint64_t callee, uint32_t transfer);

// Internal: a return that the inline path did not take.
void opscope_general_exit(struct opscope_probe *probe);

// Internal: a step filled a page of the tape.
void opscope_general_page(struct opscope_probe *probe);

// Internal: a cursor needs more counters than the top frame has.
void opscope_general_widen(struct opscope_probe *probe, uint32_t count);

// Internal: a watermark has really grown.
void opscope_general_peak(struct opscope_probe *probe, uint32_t watermark);

// Internal: an allocation is to be sampled.
void opscope_general_allocation(struct opscope_probe *probe, uint64_t size);

// Internal: the sampler's flag is up.
void opscope_general_poll(struct opscope_probe *probe);

// The `opscope_mode` that a dispatch loop should now be compiled for. See `opscope_is_settled`.
uint32_t opscope_settle(struct opscope_probe *probe);

// How many frames are on the stack. Note it where the guest sets a handler, for `opscope_unwind`.
size_t opscope_depth(struct opscope_probe *probe);

// An error or a continuation abandons every frame above `depth`.
void opscope_unwind(struct opscope_probe *probe, size_t depth);

// Whether a function or zone is on the stack.
bool opscope_is_on_stack(struct opscope_probe *probe, uint32_t function);

// Enters a function of kind `OPSCOPE_KIND_ZONE`, and says whether it was already on the stack.
// Leave it with `opscope_exit`.
bool opscope_enter_zone(struct opscope_probe *probe, uint32_t zone);

// Whether some frames are unknown, because they were entered while the profiler was off.
bool opscope_is_stack_lost(struct opscope_probe *probe);

// Empties the stack and forgets the running tasks, so that the host can submit them anew.
void opscope_clear_stack(struct opscope_probe *probe);

// Puts back a frame that was entered earlier, without counting a call. Go from the root to the leaf.
void opscope_restore(struct opscope_probe *probe, uint32_t function, uint32_t receiver);

// Like `opscope_taken`, for an instruction with several targets.
void opscope_taken_to(struct opscope_probe *probe, uint32_t pc, uint32_t target);

// Enters a phase, and returns the one that it interrupts.
uint32_t opscope_enter_phase(struct opscope_probe *probe, uint32_t phase);

// Leaves the innermost phase, and any more until `previous` is back. Returns the one that was innermost.
uint32_t opscope_leave_phase(struct opscope_probe *probe, uint32_t previous);

// Moves a watermark that all threads share.
void opscope_adjust_shared(struct opscope_probe *probe, uint32_t watermark, int64_t delta);

// Charges the current stack with units of the host's cost, such as gas.
void opscope_charge(struct opscope_probe *probe, uint64_t units);

// Records a free-form event in the trace and the flight recorder. `name` is from `opscope_name`.
void opscope_note(struct opscope_probe *probe, uint32_t name, uint64_t first, uint64_t second);

// Attaches two words of the host's to the next bytecode, in the trace and the flight recorder.
void opscope_annotate(struct opscope_probe *probe, uint64_t first, uint64_t second);

// Records a garbage collection, with the heap's bytes before and after, in the trace and flight recorder.
void opscope_collected(struct opscope_probe *probe, uint64_t before, uint64_t after);

// Logs a message with an `opscope_priority`. `file` may be NULL.
void opscope_log(struct opscope_probe *probe, uint32_t priority, const char *message, const char *file, uint32_t line);

// Passes on what this thread holds back, so that a snapshot includes it.
void opscope_flush(struct opscope_probe *probe);

// What `opscope_start` calls, with the version and the size of a probe that its header declares.
struct opscope_profiler *opscope_start_checked(uint32_t version, size_t probe_size, const struct opscope_options *options);

// Why the calling thread's last call that failed did so. The text is valid until the next one fails.
const char *opscope_error(void);

// Ends the run and completes the file. Returns 0, or -1 if the file could not be written.
// Probes that are still attached are read one last time and switched off.
int32_t opscope_finish(const struct opscope_profiler *profiler);

// Finishes a profiler and frees it. No other thread may be using it; its probes stay valid.
void opscope_free(struct opscope_profiler *profiler);

// Makes a probe for the calling thread. `name` may be NULL.
struct opscope_probe *opscope_attach(const struct opscope_profiler *profiler, const char *name);

// Ends a thread's record and frees its probe.
void opscope_detach(struct opscope_probe *probe);

// The `opscope_level`, whether or not the profiler is paused.
uint32_t opscope_get_level(const struct opscope_profiler *profiler);

// Changes the level, and returns the old one. Each thread follows at its next call, return or poll.
// A number that is no `opscope_level` changes nothing.
uint32_t opscope_set_level(const struct opscope_profiler *profiler, uint32_t level);

// Pauses or resumes recording, and returns whether it was paused.
bool opscope_set_paused(const struct opscope_profiler *profiler, bool paused);

// Switches the flight recorder, and returns the old setting.
bool opscope_set_history(const struct opscope_profiler *profiler, bool on);

// Forgets everything measured so far. Peaks start again from their current values.
void opscope_reset(const struct opscope_profiler *profiler);

// Writes everything measured so far to a file of its own, while the threads run on. Returns 0 or -1.
int32_t opscope_snapshot(const struct opscope_profiler *profiler, const char *file);

// Saves every thread's flight recorder under `reason`, and returns once they are in the file.
void opscope_save_history(const struct opscope_profiler *profiler, const char *reason);

// Registers a function, and returns its id. The same definition always gets the same id.
uint32_t opscope_register(const struct opscope_profiler *profiler, const struct opscope_definition *definition);

// The hash of a source file's bytes, for a definition.
uint64_t opscope_source_hash(const void *bytes, size_t size);

// Says where a copy of a function's code lies: `count` pcs, `stride` bytes apart. A cursor needs this.
void opscope_place(const struct opscope_profiler *profiler, uint32_t function, const void *code, size_t count, size_t stride);

// Says that placed code has been freed. What was measured in it stays in the profile.
void opscope_retire(const struct opscope_profiler *profiler, const void *code);

// Changes the opcode of an instruction, as quickening does. Counts so far stay with the old opcode.
void opscope_revise(const struct opscope_profiler *profiler, uint32_t function, uint32_t pc, const char *opcode);

// Interns the name of a class, a task, an event or an opcode. Its id is never 0, which means none.
uint32_t opscope_name(const struct opscope_profiler *profiler, const char *name);

// Registers a phase. Its id is never 0, which means that the host just runs the guest.
uint32_t opscope_phase(const struct opscope_profiler *profiler, const char *name);

// Registers a counter.
uint32_t opscope_counter(const struct opscope_profiler *profiler, const char *name);

// Registers a watermark of each thread. Say `sampled` if the host only looks at it now and then.
uint32_t opscope_watermark(const struct opscope_profiler *profiler, const char *name, bool sampled);

// Registers a watermark that all threads move together. Its peak is right to within `batch` for each thread.
uint32_t opscope_shared_watermark(const struct opscope_profiler *profiler, const char *name, uint64_t batch);

// Makes the store for one coroutine's frames. `name` is from `opscope_name`, or 0.
struct opscope_task *opscope_task_new(uint32_t name);

// Frees a task.
void opscope_task_free(struct opscope_task *task);

// Sets a task's name from its next resume on, and returns the old one.
uint32_t opscope_task_rename(struct opscope_task *task, uint32_t name);

// Forgets a task's frames, so that the host can use it again or restore them.
void opscope_task_clear(struct opscope_task *task);

// A task starts or goes on. Its frames go on top of the current stack.
void opscope_resume(struct opscope_probe *probe, struct opscope_task *task);

// A task yields. Its frames leave the stack and stop taking time.
void opscope_suspend(struct opscope_probe *probe, struct opscope_task *task);

// A task is over, and any frames that it still has are abandoned.
void opscope_end(struct opscope_probe *probe, struct opscope_task *task);

// Sets where this thread's sampled stacks come from, and returns the old `opscope_stacks`.
uint32_t opscope_set_stacks(struct opscope_probe *probe, uint32_t stacks);

// Gives the sampler this thread's stack. At level `sample` without a history it is async-signal-safe, if
// the signal did not interrupt another call on this probe. No other function is.
void opscope_submit(struct opscope_probe *probe, opscope_walker walker, void *data);

// Adds the caller of the frames so far. `receiver` is from `opscope_name`, or 0.
void opscope_walk_push(struct opscope_walk *walk, uint32_t function, uint32_t receiver);

// Says which instruction the thread is at. `opcode` is 0 unless it differs from the registered one.
void opscope_walk_at(struct opscope_walk *walk, uint32_t function, uint32_t pc, uint32_t opcode);

#ifdef __cplusplus
}
#endif

#else
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
static inline void opscope_general_call(struct opscope_probe *probe, uint64_t callee) {}
static inline void opscope_general_transfer(struct opscope_probe *probe, uint64_t callee, uint32_t transfer) {}
static inline void opscope_general_exit(struct opscope_probe *probe) {}
static inline void opscope_general_page(struct opscope_probe *probe) {}
static inline void opscope_general_widen(struct opscope_probe *probe, uint32_t count) {}
static inline void opscope_general_peak(struct opscope_probe *probe, uint32_t watermark) {}
static inline void opscope_general_allocation(struct opscope_probe *probe, uint64_t size) {}
static inline void opscope_general_poll(struct opscope_probe *probe) {}
static inline uint32_t opscope_settle(struct opscope_probe *probe) { return 0; }
static inline size_t opscope_depth(struct opscope_probe *probe) { return 0; }
static inline void opscope_unwind(struct opscope_probe *probe, size_t depth) {}
static inline bool opscope_is_on_stack(struct opscope_probe *probe, uint32_t function) { return 0; }
static inline bool opscope_enter_zone(struct opscope_probe *probe, uint32_t zone) { return 0; }
static inline bool opscope_is_stack_lost(struct opscope_probe *probe) { return 0; }
static inline void opscope_clear_stack(struct opscope_probe *probe) {}
static inline void opscope_restore(struct opscope_probe *probe, uint32_t function, uint32_t receiver) {}
static inline void opscope_taken_to(struct opscope_probe *probe, uint32_t pc, uint32_t target) {}
static inline uint32_t opscope_enter_phase(struct opscope_probe *probe, uint32_t phase) { return 0; }
static inline uint32_t opscope_leave_phase(struct opscope_probe *probe, uint32_t previous) { return 0; }
static inline void opscope_adjust_shared(struct opscope_probe *probe, uint32_t watermark, int64_t delta) {}
static inline void opscope_charge(struct opscope_probe *probe, uint64_t units) {}
static inline void opscope_note(struct opscope_probe *probe, uint32_t name, uint64_t first, uint64_t second) {}
static inline void opscope_annotate(struct opscope_probe *probe, uint64_t first, uint64_t second) {}
static inline void opscope_collected(struct opscope_probe *probe, uint64_t before, uint64_t after) {}
static inline void opscope_log(struct opscope_probe *probe, uint32_t priority, const char *message, const char *file, uint32_t line) {}
static inline void opscope_flush(struct opscope_probe *probe) {}
static inline struct opscope_profiler *opscope_start_checked(uint32_t version, size_t probe_size, const struct opscope_options *options) { return NULL; }
static inline const char *opscope_error(void) { return ""; }
static inline int32_t opscope_finish(const struct opscope_profiler *profiler) { return 0; }
static inline void opscope_free(struct opscope_profiler *profiler) {}
static inline struct opscope_probe *opscope_attach(const struct opscope_profiler *profiler, const char *name) { return NULL; }
static inline void opscope_detach(struct opscope_probe *probe) {}
static inline uint32_t opscope_get_level(const struct opscope_profiler *profiler) { return 0; }
static inline uint32_t opscope_set_level(const struct opscope_profiler *profiler, uint32_t level) { return 0; }
static inline bool opscope_set_paused(const struct opscope_profiler *profiler, bool paused) { return 0; }
static inline bool opscope_set_history(const struct opscope_profiler *profiler, bool on) { return 0; }
static inline void opscope_reset(const struct opscope_profiler *profiler) {}
static inline int32_t opscope_snapshot(const struct opscope_profiler *profiler, const char *file) { return 0; }
static inline void opscope_save_history(const struct opscope_profiler *profiler, const char *reason) {}
static inline uint32_t opscope_register(const struct opscope_profiler *profiler, const struct opscope_definition *definition) { return 0; }
static inline uint64_t opscope_source_hash(const void *bytes, size_t size) { return 0; }
static inline void opscope_place(const struct opscope_profiler *profiler, uint32_t function, const void *code, size_t count, size_t stride) {}
static inline void opscope_retire(const struct opscope_profiler *profiler, const void *code) {}
static inline void opscope_revise(const struct opscope_profiler *profiler, uint32_t function, uint32_t pc, const char *opcode) {}
static inline uint32_t opscope_name(const struct opscope_profiler *profiler, const char *name) { return 0; }
static inline uint32_t opscope_phase(const struct opscope_profiler *profiler, const char *name) { return 0; }
static inline uint32_t opscope_counter(const struct opscope_profiler *profiler, const char *name) { return 0; }
static inline uint32_t opscope_watermark(const struct opscope_profiler *profiler, const char *name, bool sampled) { return 0; }
static inline uint32_t opscope_shared_watermark(const struct opscope_profiler *profiler, const char *name, uint64_t batch) { return 0; }
static inline struct opscope_task *opscope_task_new(uint32_t name) { return NULL; }
static inline void opscope_task_free(struct opscope_task *task) {}
static inline uint32_t opscope_task_rename(struct opscope_task *task, uint32_t name) { return 0; }
static inline void opscope_task_clear(struct opscope_task *task) {}
static inline void opscope_resume(struct opscope_probe *probe, struct opscope_task *task) {}
static inline void opscope_suspend(struct opscope_probe *probe, struct opscope_task *task) {}
static inline void opscope_end(struct opscope_probe *probe, struct opscope_task *task) {}
static inline uint32_t opscope_set_stacks(struct opscope_probe *probe, uint32_t stacks) { return 0; }
static inline void opscope_submit(struct opscope_probe *probe, opscope_walker walker, void *data) {}
static inline void opscope_walk_push(struct opscope_walk *walk, uint32_t function, uint32_t receiver) {}
static inline void opscope_walk_at(struct opscope_walk *walk, uint32_t function, uint32_t pc, uint32_t opcode) {}
#pragma GCC diagnostic pop
#endif

#endif  /* OPSCOPE_ABI_H */
