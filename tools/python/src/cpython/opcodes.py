"""Prints this interpreter's opcodes as a Rust array, for the build."""

import dis
import opcode

caches = opcode._inline_cache_entries
print("[")
for number, name in enumerate(dis._all_opname[:256]):
    name = name.removeprefix("INSTRUMENTED_")
    base = dis.deoptmap.get(name, name)
    plain = dis.opmap.get(base, number)
    plain = plain if plain < 256 else number
    size = 1 + (caches[plain] if isinstance(caches, list) else caches.get(base, 0))
    # END_ASYNC_FOR names an instruction for monitoring's sake, but does not go there.
    jumps = str(plain in dis.hasjrel and base != "END_ASYNC_FOR").lower()
    print(f'Opcode {{ name: "{name}", base: "{base}", size: {size}, jumps: {jumps} }},')
print("]")
