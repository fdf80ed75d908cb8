// Picks fields out of CPython's private structures, as this version's own headers lay them out.
// The declarations that Rust sees, and what each function means, are in mod.rs and own.rs.

// As in the interpreter itself, the assertions of its headers must not end the process.
#define NDEBUG
#define Py_BUILD_CORE_MODULE
#include <Python.h>
#include <opcode.h>
#include <stdbool.h>

#include <pycore_code.h>
#include <pycore_frame.h>
#include <pycore_interp.h>
#include <pycore_long.h>
#if PY_MINOR_VERSION >= 13
#include <pycore_optimizer.h>
#define CODE f_executable
#define INSTRUCTION instr_ptr
#else
#define CODE f_code
#define INSTRUCTION prev_instr
#endif
#if PY_MINOR_VERSION >= 14
#include <pycore_interpframe.h>
#define OBJECT(reference) ((PyObject *)((reference).bits & ~(uintptr_t)Py_TAG_BITS))
#define ENTRY_OWNER FRAME_OWNED_BY_INTERPRETER
#else
#define OBJECT(reference) (reference)
#define ENTRY_OWNER FRAME_OWNED_BY_CSTACK
#endif

// The table of line events changed its shape in 3.13.2.
#define SIZED_LINES(version) ((version) >= 0x030d0200)

typedef struct Memory Memory;
bool opscope_copy(Memory *memory, const void *from, void *to, size_t len);

// Copies `*from`, which may be dangling, to the variable `to`; or else gives up.
#define FETCH_BYTES(to, from, len) \
  if (!opscope_copy(memory, from, &(to), len)) return false
#define FETCH(to, from) FETCH_BYTES(to, from, sizeof(to))

typedef struct {
  const void *next, *frame;
  uint64_t os_thread;
  bool attached;
} Thread;

typedef struct {
  const void *previous, *code, *function, *instruction;
  int32_t copy;
  bool entry;
} Frame;

typedef struct {
  const void *data;
  size_t len, width;
} Span;

typedef struct {
  Span qualified_name, file, first_argument, locations, bytecode;
  const void *constants, *names;
  int32_t line, first_traceable;
  bool is_function;
} Code;

typedef struct {
  Span bytes, text, items;
  char kind;
} Constant;

static_assert(offsetof(PyCodeObject, co_code_adaptive) >= 128, "shortcuts.rs tells code objects apart by this");

bool opscope_fits_interpreter(void) {
  return Py_Version >> 16 == PY_VERSION_HEX >> 16 && SIZED_LINES(Py_Version) == SIZED_LINES(PY_VERSION_HEX);
}

bool opscope_frame(Memory *memory, const _PyInterpreterFrame *at, Frame *out) {
  _PyInterpreterFrame frame;
  FETCH_BYTES(frame, at, offsetof(_PyInterpreterFrame, localsplus));
  *out = (Frame){
      .previous = frame.previous,
      .code = OBJECT(frame.CODE),
      .function = OBJECT(frame.f_funcobj),
      .instruction = frame.INSTRUCTION,
      .entry = frame.owner >= ENTRY_OWNER,
  };
#ifdef Py_GIL_DISABLED
  out->copy = frame.tlbc_index;
#endif
  return true;
}

bool opscope_thread(Memory *memory, const PyThreadState *at, Thread *out) {
  PyThreadState state;
  FETCH_BYTES(state, at, offsetof(PyThreadState, native_thread_id) + sizeof state.native_thread_id);
  *out = (Thread){.next = state.next, .os_thread = state.native_thread_id, .attached = state._status.active};
#if PY_MINOR_VERSION >= 13
  out->frame = state.current_frame;
#else
  // The interpreter publishes a C frame before it fills it in, so its leftovers must be told from a stack.
  _PyCFrame inner, outer;
  Frame leaf;
  FETCH(inner, state.cframe);
  out->frame = inner.current_frame;
  if (inner.previous != NULL) {
    FETCH(outer, inner.previous);
    return opscope_frame(memory, inner.current_frame, &leaf) && (!leaf.entry || leaf.previous == outer.current_frame);
  }
#endif
  return true;
}

static bool text(Memory *memory, const PyObject *at, Span *out) {
  PyASCIIObject head;
  FETCH(head, at);
  *out = (Span){.len = (size_t)head.length, .width = head.state.kind};
  if (head.state.compact) {
    out->data = (const char *)at + (head.state.ascii ? sizeof head : sizeof(PyCompactUnicodeObject));
  } else {
    FETCH(out->data, &((const PyUnicodeObject *)at)->data.any);
  }
  return true;
}

bool opscope_code(Memory *memory, const PyCodeObject *at, Code *out) {
  PyCodeObject code;
  PyVarObject table;
  FETCH_BYTES(code, at, offsetof(PyCodeObject, co_code_adaptive));
  if (code.ob_base.ob_base.ob_type != &PyCode_Type) return false;
  FETCH(table, code.co_linetable);
  *out = (Code){
      .locations = {((const PyBytesObject *)code.co_linetable)->ob_sval, (size_t)table.ob_size, 1},
      .bytecode = {at->co_code_adaptive, (size_t)code.ob_base.ob_size, sizeof(_Py_CODEUNIT)},
      .constants = code.co_consts,
      .names = code.co_names,
      .line = code.co_firstlineno,
      .first_traceable = code._co_firsttraceable,
      .is_function = code.co_flags & CO_OPTIMIZED,
  };
  if (code.co_argcount > 0) {
    const PyObject *name;
    FETCH(name, ((const PyTupleObject *)code.co_localsplusnames)->ob_item);
    if (!text(memory, name, &out->first_argument)) return false;
  }
  return text(memory, code.co_qualname, &out->qualified_name) && text(memory, code.co_filename, &out->file);
}

bool opscope_function_name(Memory *memory, const PyFunctionObject *at, const PyObject *code, Span *out) {
  PyFunctionObject function;
  PyObject name;
  FETCH(function, at);
  if (function.ob_base.ob_type != &PyFunction_Type || function.func_code != code) return false;
  FETCH(name, function.func_qualname);
  return name.ob_type == &PyUnicode_Type && text(memory, function.func_qualname, out);
}

bool opscope_constant(Memory *memory, const PyObject *at, Constant *out) {
  PyObject head;
  Py_ssize_t size;
  FETCH(head, at);
  const PyTypeObject *type = head.ob_type;
  if (type == &PyUnicode_Type) {
    out->kind = 's';
    return text(memory, at, &out->text);
  }
  if (type == &PyLong_Type || type == &PyBool_Type) {
    const _PyLongValue *value = &((const PyLongObject *)at)->long_value;
    uintptr_t tag;
    FETCH(tag, &value->lv_tag);
    const char kind = type == &PyBool_Type ? 'b' : (tag & _PyLong_SIGN_MASK) == SIGN_NEGATIVE ? '-' : '+';
    *out = (Constant){.kind = kind, .bytes = {value->ob_digit, tag >> _PyLong_NON_SIZE_BITS, sizeof(digit)}};
  } else if (type == &PyFloat_Type) {
    *out = (Constant){.kind = 'f', .bytes = {&((const PyFloatObject *)at)->ob_fval, 1, sizeof(double)}};
  } else if (type == &PyComplex_Type) {
    *out = (Constant){.kind = 'j', .bytes = {&((const PyComplexObject *)at)->cval, 1, sizeof(Py_complex)}};
  } else if (type == &PyBytes_Type) {
    FETCH(size, &((const PyVarObject *)at)->ob_size);
    *out = (Constant){.kind = 'y', .bytes = {((const PyBytesObject *)at)->ob_sval, (size_t)size, 1}};
  } else if (type == &PyTuple_Type) {
    FETCH(size, &((const PyVarObject *)at)->ob_size);
    *out = (Constant){.kind = '(', .items = {((const PyTupleObject *)at)->ob_item, (size_t)size, sizeof at}};
  } else if (type == &PySlice_Type) {
    *out = (Constant){.kind = ':', .items = {&((const PySliceObject *)at)->start, 3, sizeof at}};
  } else if (type == &PyFrozenSet_Type) {
    PySetObject set;
    FETCH(set, at);
    *out = (Constant){.kind = '{', .items = {set.table, (size_t)set.mask + 1, sizeof *set.table}};
  } else {
    out->kind = type == &PyCode_Type ? 'c' : at == Py_None ? 'n' : '?';
  }
  return true;
}

bool opscope_bytecode_copy(Memory *memory, const PyCodeObject *at, int32_t copy, const void **out) {
#ifdef Py_GIL_DISABLED
  const _PyCodeArray *copies;
  FETCH(copies, &at->co_tlbc);
  FETCH(*out, &copies->entries[copy]);
#else
  (void)memory, (void)copy;
  *out = at->co_code_adaptive;
#endif
  return true;
}

bool opscope_uncover(Memory *memory, const PyCodeObject *at, size_t pc, uint8_t unit[2]) {
#if PY_MINOR_VERSION >= 13
  if (unit[0] == ENTER_EXECUTOR) {
    const _PyExecutorArray *executors;
    const _PyExecutorObject *executor;
    FETCH(executors, &at->co_executors);
    FETCH(executor, &executors->executors[unit[1]]);
    FETCH(unit[0], &executor->vm_data.opcode);
    FETCH(unit[1], &executor->vm_data.oparg);
  }
#endif
  if (unit[0] != INSTRUMENTED_LINE && unit[0] != INSTRUMENTED_INSTRUCTION) return true;
  const _PyCoMonitoringData *address;
  _PyCoMonitoringData monitoring;
  FETCH(address, &at->_co_monitoring);
  FETCH(monitoring, address);
  if (unit[0] == INSTRUMENTED_LINE) {
#if SIZED_LINES(PY_VERSION_HEX)
    uint8_t stride;
    FETCH(stride, &monitoring.lines->bytes_per_entry);
    FETCH(unit[0], monitoring.lines->data + pc * stride);
#else
    FETCH(unit[0], &monitoring.lines[pc].original_opcode);
#endif
  }
  if (unit[0] == INSTRUMENTED_INSTRUCTION) FETCH(unit[0], monitoring.per_instruction_opcodes + pc);
  return true;
}

Span opscope_gil(const PyInterpreterState *interpreter) {
  return (Span){interpreter->ceval.gil, 1, sizeof *interpreter->ceval.gil};
}

const void *opscope_newest_thread(const volatile PyInterpreterState *interpreter) {
  return interpreter->threads.head;
}

uint64_t opscope_threads_started(const volatile PyInterpreterState *interpreter) {
  return interpreter->threads.next_unique_id;
}

#if PY_MINOR_VERSION >= 13
const size_t opscope_frame_offset = offsetof(PyThreadState, current_frame);
#else
const size_t opscope_frame_offset = offsetof(PyThreadState, cframe);
static_assert(offsetof(_PyCFrame, current_frame) == 0, "a C frame begins with its frame");
#endif
static_assert(offsetof(_PyInterpreterFrame, CODE) == 0, "a frame begins with its code");
static_assert(offsetof(_PyInterpreterFrame, previous) == sizeof(void *), "and goes on with its caller");

const _PyInterpreterFrame *opscope_first_complete(_PyInterpreterFrame *frame) {
  while (frame != NULL && (frame->owner >= ENTRY_OWNER || _PyFrame_IsIncomplete(frame))) frame = frame->previous;
  return frame;
}

const PyObject *opscope_function(const _PyInterpreterFrame *frame) {
  return OBJECT(frame->f_funcobj);
}

bool opscope_is_generator(const _PyInterpreterFrame *frame) {
  return frame->owner == FRAME_OWNED_BY_GENERATOR;
}

PyObject *opscope_first_argument(const _PyInterpreterFrame *frame) {
  if (((const PyCodeObject *)OBJECT(frame->CODE))->co_argcount == 0) return NULL;
#if PY_MINOR_VERSION >= 14
  if (PyStackRef_IsNull(frame->localsplus[0])) return NULL;
#endif
  PyObject *argument = OBJECT(frame->localsplus[0]);
  return argument != NULL && PyCell_Check(argument) ? ((PyCellObject *)argument)->ob_ref : argument;
}
