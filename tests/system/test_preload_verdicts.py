"""Pointers that leak checkers are known to misjudge, and stacks that they are known to garble."""
import pytest

from support.host import NONE, as_without_puddle, assert_loses, preload


def test_puddle_has_no_blocks_of_its_own(work):
    summary = preload(work, "findings", "nothing").log.summary
    assert (summary["allocations"], summary["frees"]) == (1, 1), "the plug-in's strdup"
    assert (summary["lost"], summary["reachable"]) == (NONE, NONE)


@pytest.mark.parametrize("words", [
    "nothing", "give_putenv_the_only_pointer", "keep_an_array 0", "keep_an_array 5",
    "keep_an_empty_block",
    # Without a cache of converters, as in a cross compiler's libc, iconv keeps tagged pointers.
    pytest.param("use_the_runtimes", marks=pytest.mark.native)])
def test_what_is_still_in_use_is_not_lost(work, words):
    assert_loses(as_without_puddle(work, "verdicts", *words.split()).log.summary, NONE)


def test_unaligned_pointers_count_on_request(work):
    case = "keep_an_unaligned_pointer"
    assert_loses(preload(work, "verdicts", case).log.summary, (40, 1))
    summary = preload(work, "verdicts", case, options="loose_pointers=on").log.summary
    assert (summary["lost"], summary["possible"]) == (NONE, (40, 1))


def test_an_unaligned_pointer_in_generated_code_counts_by_default(work):
    summary = preload(work, "verdicts", "keep_a_pointer_in_code").log.summary
    assert (summary["lost"], summary["possible"]) == (NONE, (40, 1))


def test_the_answer_is_the_same_every_time(work):
    """Addresses differ between runs, and the padding moves the stack."""
    for padding in range(100):
        summary = preload(work, "verdicts", "lose_a_block_and_a_cycle", options="names=never",
                          env={"PADDING": "x" * 8 * padding}).log.summary
        assert (summary["lost"], summary["indirect"]) == ((140, 2), (40, 1))


@pytest.mark.parametrize("case, module", [("lose_through_libc", "libc"),
                                          ("lose_through_libstdcxx", "libstdc++")])
def test_stacks_pass_through_code_without_frame_pointers(work, case, module):
    stack = preload(work, "verdicts", case).log.stacks[0]
    assert stack.frames[0].module.startswith(module) and stack.functions[-1] == "main"
    assert sum("descend" in (name or "") for name in stack.functions) == 5


@pytest.mark.parametrize("options, kept", [("", 64), ("depth=3", 3), ("depth=128", None)])
def test_a_cut_stack_is_marked(work, options, kept):
    log = preload(work, "verdicts", "lose_far_down", options=options).log
    stack = log.stacks[0]
    if kept:
        assert stack.frames[-1].number == kept - 1 and "the stack was cut here" in log
    else:
        assert stack.functions[-1] == "main" and "the stack was cut here" not in log


@pytest.mark.parametrize("names", ["never", "always"])
@pytest.mark.parametrize("name", ["verdicts", "fixed_address"])
def test_names_are_those_of_the_call(work, name, names):
    stack = preload(work, name, "end_in_a_call", options=f"names={names}").log.stacks[0]
    for function, expected in zip(stack.functions, ["drop_block", "lose", "lose_and_leave",
                                                    "end_in_a_call"]):
        assert expected in function
    assert stack.functions[-1] == "main"
