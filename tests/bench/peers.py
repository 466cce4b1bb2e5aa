"""The allocators and checkers that are compared, and how a program is put under each."""
import subprocess
from dataclasses import dataclass, field, replace
from pathlib import Path


@dataclass(frozen=True)
class Peer:
    name: str
    provider: str  # part of the path of the library that malloc must resolve to
    library: str = "libc.so.6"  # preloaded even for glibc, since redis links jemalloc itself
    settings: dict[str, str] = field(default_factory=dict)
    wrapper: tuple[str, ...] = ()  # it adds lines of its own to the program's output
    launcher: tuple[str, ...] = ()  # it adds none

    @property
    def is_puddle(self) -> bool:
        return self.name.startswith("puddle")


def answer_of(*argv: str) -> str:
    return subprocess.check_output(argv, text=True).strip()


def puddle_with(options: str, puddle: Peer) -> Peer:
    return replace(puddle, name=f"puddle {options}", settings={"PUDDLE_OPTIONS": options})


def puddle_run(puddle: Peer) -> Peer:
    """The command that was built beside that library."""
    command = str(Path(puddle.library).with_name("puddle"))
    return Peer("puddle run", puddle.provider,
                launcher=(command, "run", "--quiet", "--log", "puddle.run.log", "--"))


def all_peers(puddle: Path, programs: Path) -> list[Peer]:
    def preloaded(name: str, library: str, after: str = "", **settings: str) -> Peer:
        path = answer_of("cc", f"-print-file-name={library}")
        return Peer(name, library, f"{path} {after}", settings)

    runtimes = Path(answer_of("clang-22", "-print-resource-dir"))
    machine = answer_of("uname", "-m")
    scudo = [path for path in runtimes.glob("lib/*/libclang_rt.scudo_standalone*.so")
             if machine in str(path)]
    return [
        Peer("glibc", "libc.so.6"),
        Peer("puddle", puddle.name, str(puddle)),
        Peer("puddle-watch", puddle.name, str(puddle), {"PUDDLE_OPTIONS": "mode=watch"}),
        Peer("puddle-fast", puddle.name, str(puddle), {"PUDDLE_OPTIONS": "mode=fast"}),
        preloaded("mimalloc", "libmimalloc.so"),
        preloaded("tcmalloc", "libtcmalloc_minimal.so"),
        preloaded("jemalloc", "libjemalloc.so"),
        preloaded("tcmalloc-sampling", "libtcmalloc.so", TCMALLOC_SAMPLE_PARAMETER="524288"),
        preloaded("jemalloc-prof", "libjemalloc.so", MALLOC_CONF="prof:true"),
        Peer("scudo", "scudo_standalone", str(scudo[0]) if scudo else "scudo_standalone.so"),
        preloaded("lsan", "liblsan.so", f"{programs}/libwake_lsan.so", LSAN_OPTIONS="exitcode=0"),
        Peer("heaptrack", "libheaptrack_preload", wrapper=("heaptrack", "--output", "profile")),
    ]
