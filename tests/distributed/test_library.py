"""Runs sums.cpp and scenes.cpp as real ranks."""

import os
import unittest

from launching import run


def play(ranks, scene, *options):
    status, output = run(ranks, "weft-ranks-scenes", scene, options=options)
    return status, sorted(output.splitlines())


class Sums(unittest.TestCase):
    def test_two_and_three_ranks(self):
        for ranks in (2, 3):
            on_cpu = ["-x", "WEFT_DEVICE=cpu"]
            status, output = run(ranks, "weft-ranks-tests", "--no-colors", options=on_cpu)
            self.assertEqual((status, output.count("Status: SUCCESS")), (0, ranks), output)


class Starting(unittest.TestCase):
    def start(self, ranks, *options):
        """Whether MPI was started, and the threads and cores of a rank."""
        status, lines = play(ranks, "start", *options)
        self.assertEqual((status, len(set(lines))), (0, 1), lines)
        return tuple(map(int, lines[0].split()[1::2]))

    def test_ranks_share_the_machine(self):
        has_mpi, threads, cores = self.start(None)
        self.assertEqual((has_mpi, cores), (0, len(os.sched_getaffinity(0))))
        self.assertEqual(self.start(1), (0, threads, cores))
        self.assertEqual(self.start(2), (1, max(1, threads // 2), cores))
        self.assertEqual(self.start(3, "--bind-to", "none"), (1, max(1, threads // 3), cores))

    def test_the_users_choice_stands(self):
        self.assertEqual(self.start(1, "--bind-to", "hwthread"), (0, 1, 1))
        self.assertEqual(self.start(2, "-x", "OMP_NUM_THREADS=1")[1], 1)

    def test_a_program_may_run_mpi_itself(self):
        self.assertEqual(play(2, "own-mpi"), (0, ["8", "8"]))

    def test_a_build_without_mpi_refuses_several_ranks(self):
        self.assertEqual(run(None, "weft-ranks-no-mpi"), (0, "rank 0 of 1\n"))
        status, output = run(2, "weft-ranks-no-mpi")
        self.assertEqual(status, 1)
        self.assertIn("2 ranks were started, but this build of Weft has no MPI", output)


class Ending(unittest.TestCase):
    def test_all_finish(self):
        self.assertEqual(play(3, "plain"), (0, ["finished"] * 3))

    def test_a_failure_of_all_is_told_once(self):
        for scene in ("all-fail", "all-fail-midway"):
            self.assertEqual(play(3, scene), (3, ["the same trouble"]))

    def test_different_failures_are_all_told(self):
        self.assertEqual(play(2, "each-fails"), (3, ["rank 1: trouble 1", "trouble 0"]))

    def test_one_failure_ends_the_job(self):
        self.assertEqual(play(3, "one-fails"), (3, ["rank 1: my own trouble"]))

    def test_a_killed_rank_ends_the_job(self):
        self.assertEqual(play(3, "one-is-killed"), (128 + 9, []))

    def test_nobody_waits_for_a_rank_that_has_left(self):
        status, lines = play(2, "one-leaves")
        self.assertNotEqual(status, 0)
        self.assertRegex("\n".join(lines), "out of step: .* another to end")


if __name__ == "__main__":
    unittest.main()
