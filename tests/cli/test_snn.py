"""`solve snn`: outside values, recognition in users' images, arrays in and out, and bad input."""

import numpy as np
import pytest

CHARACTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789#$%&*+<=>?@/"

# From a separate float64 program, which Brian2 2.5.1 confirmed. For 1,000 ms: the steps; a current with its
# spike count, first five steps and last; a second with its count and first step; the voltage at rest.
TRAINS = {
    "izhikevich": (10_000, (10, 23, [37, 215, 667, 1118, 1569], 9687), (20, 45, 22), -70),
    "wilson": (100_000, (1, 30, [108, 499, 818, 11970, 12579], 97768), (2, 16, 34), -0.748940873),
    "morris-lecar": (20_000, (100, 12, [321, 2053, 3758, 5463, 7168], 19102), (150, 15, 184), -60.85538223),
    "hodgkin-huxley": (100_000, (10, 69, [186, 1676, 3141, 4604, 6067], 99713), (20, 87, 123), 0.003620669),
}
# From the same program: the step at which every clean glyph is named, and the range for the noisy ones.
RECOGNITION = {
    "izhikevich": (53, (54, 60)),
    "wilson": (114, (116, 129)),
    "morris-lecar": (325, (333, 407)),
    "hodgkin-huxley": (337, (348, 400)),
}


def save_pbm(path, on):
    path.write_bytes(b"P4 %d %d\n" % on.shape[::-1] + np.packbits(on, axis=1).tobytes())


def save_pgm(path, shades):
    path.write_bytes(b"P5 %d %d 255\n" % shades.shape[::-1] + shades.astype(np.uint8).tobytes())


def draw(rows, scale=4):
    cells = np.array([[cell == "#" for cell in row] for row in rows.split()])
    return np.pad(cells.repeat(scale, 0).repeat(scale, 1), ((3, 5), (7, 2)))


LETTERS = {
    "E": draw("##### #.... #.... ####. #.... #.... #####"),
    "H": draw("#...# #...# #...# ##### #...# #...# #...#"),
    "T": draw("##### ..#.. ..#.. ..#.. ..#.. ..#.. ..#.."),
    "X": draw("#...# #...# .#.#. ..#.. .#.#. #...# #...#"),
}


@pytest.fixture
def glyph_file(data):
    return data / "snn/glyphs48_24x24.pbm"


@pytest.fixture
def glyphs(glyph_file):
    return np.array([list(row) for row in glyph_file.read_text().splitlines()[3:]]).reshape(48, 24, 24) == "1"


@pytest.fixture
def letters(tmp_path):
    save_pbm(tmp_path / "letters.pbm", np.vstack(list(LETTERS.values())))
    save_pbm(tmp_path / "t.pbm", LETTERS["T"])


def answer(warpmark, line, *more):
    return warpmark.json(f"solve snn {line}", *more)["result"]


@pytest.mark.parametrize("model", TRAINS)
def test_spike_trains_match_outside_values(warpmark, tmp_path, variant, model):
    steps, (current, count, first_five, last), (second, second_count, second_first), rest = TRAINS[model]
    np.save(tmp_path / "i.npy", [current, second, 0])
    line = f"solve snn --variant {variant} --set model={model} --set currents=i.npy --set classes=1"
    warpmark(f"{line} --set steps={steps} --output spikes.npy")
    level, neuron, step = np.load(tmp_path / "spikes.npy").T
    trains = [list(step[(level == 1) & (neuron == i)]) for i in range(3)]
    assert [len(train) for train in trains] == [count, second_count, 0]
    slack = 0 if variant == "reference" else 1
    found = [*trains[0][:5], trains[0][-1], trains[1][0]]
    assert found == pytest.approx([*first_five, last, second_first], abs=slack)
    if variant == "reference":
        warpmark(f"{line} --set steps={steps} --set write=voltages --output v.npy")
        assert np.load(tmp_path / "v.npy")[2] == pytest.approx(rest, rel=1e-6)


@pytest.mark.parametrize("model", RECOGNITION)
def test_every_glyph_is_named_at_the_known_step(warpmark, tmp_path, glyphs, glyph_file, model):
    clean_step, noisy_range = RECOGNITION[model]
    line = f"--variant cpu --set model={model} --input g.pbm --set"
    noisy_steps = []
    for c, glyph in enumerate(glyphs):
        save_pbm(tmp_path / "g.pbm", glyph)
        found = answer(warpmark, line, f"templates={glyph_file}")
        assert (found["character"], found["step"], found["match"]) == (c, clean_step, 1)
        save_pbm(tmp_path / "g.pbm", glyph ^ ((7 * c + np.arange(576)) % 97 == 0).reshape(24, 24))
        found = answer(warpmark, line, f"templates={glyph_file}")
        assert found["character"] == c
        noisy_steps.append(found["step"])
    assert (min(noisy_steps), max(noisy_steps)) == noisy_range


@pytest.mark.usefixtures("letters")
@pytest.mark.parametrize("model", RECOGNITION)
def test_a_perfect_match_takes_the_known_step_on_any_templates(warpmark, variant, model):
    found = answer(
        warpmark, f"--variant {variant} --set model={model} --input t.pbm --set templates=letters.pbm"
    )
    assert (found["character"], found["step"]) == (2, RECOGNITION[model][0])


@pytest.mark.usefixtures("letters", "gpu")
@pytest.mark.parametrize("rung", ["cuda-naive", "cuda-roundtrip"])
def test_the_slower_gpu_variants_recognise_too(warpmark, rung):
    found = answer(warpmark, f"--variant {rung} --input t.pbm --set templates=letters.pbm")
    assert (found["character"], found["step"]) == (2, 53)


@pytest.mark.usefixtures("letters")
def test_shade_format_and_scale_do_not_matter(warpmark, tmp_path):
    on = LETTERS["H"]
    save_pbm(tmp_path / "inverse.pbm", ~on)
    save_pbm(tmp_path / "large.pbm", on.repeat(13, 0).repeat(13, 1))
    save_pgm(
        tmp_path / "faint.pgm", np.where(on, 150, 200) + np.random.default_rng(1).integers(0, 9, on.shape)
    )
    np.save(tmp_path / "mask.npy", on)
    np.save(tmp_path / "real.npy", np.where(on, -0.3, 1e4))
    np.save(tmp_path / "colour.npy", np.where(on[..., None], [255, 255, 0], [0, 0, 90]).astype(np.uint8))
    np.save(tmp_path / "letters.npy", np.array(list(LETTERS.values())))
    inks = {"inverse.pbm": "light", "mask.npy": "light", "colour.npy": "light"}
    for image in (*inks, "large.pbm", "faint.pgm", "real.npy"):
        for templates in ("letters.pbm", "letters.npy"):
            found = answer(warpmark, f"--input {image} --set templates={templates}")
            assert (found["character"], found["step"], found["ink"]) == (1, 53, inks.get(image, "dark"))
    assert answer(warpmark, "--input inverse.pbm --set templates=letters.pbm --set ink=dark")["step"] is None


def test_of_equal_templates_the_first_wins_and_a_better_one_beats_both(warpmark, tmp_path):
    worse = np.ones((60, 60), bool)
    worse[:, 30:] = False
    image = worse.copy()
    image[0, 0] = False
    np.save(tmp_path / "image.npy", image)
    for stack, winner in (([worse, worse], 0), ([worse, worse, image], 2)):
        np.save(tmp_path / "stack.npy", stack)
        found = answer(warpmark, "--input image.npy --set templates=stack.npy")
        assert (found["character"], found["step"]) == (winner, 53)


@pytest.mark.parametrize("model", RECOGNITION)
def test_the_drawn_templates_name_characters_of_another_font(warpmark, tmp_path, model):
    for letter, on in LETTERS.items():
        save_pbm(tmp_path / "g.pbm", ~on if letter == "H" else on)
        found = answer(warpmark, f"--input g.pbm --set model={model}")
        assert (found["character"], found["label"]) == (CHARACTERS.index(letter), letter)


def test_the_drawn_templates_name_most_glyphs_of_a_real_font(warpmark, tmp_path, glyphs):
    right = 0
    for c, glyph in enumerate(glyphs):
        save_pbm(tmp_path / "g.pbm", glyph)
        right += answer(warpmark, "--input g.pbm")["character"] == c
    assert right >= 45


@pytest.mark.parametrize("shade", [0, 255])
def test_a_blank_image_is_not_recognised(warpmark, tmp_path, shade):
    save_pgm(tmp_path / "blank.pgm", np.full((24, 24), shade))
    found = answer(warpmark, "--input blank.pgm")
    assert (found["character"], found["step"], found["recognised"]) == (None, None, False)


def test_level2_input_is_the_product_of_the_spikes_and_the_users_weights(warpmark, tmp_path, variant):
    weights = np.random.default_rng(2).integers(-128, 128, (700, 5))
    np.save(tmp_path / "w.npy", weights)
    line = f"solve snn --variant {variant} --set weights=w.npy --set steps=100"
    warpmark(f"{line} --output spikes.csv")
    warpmark(f"{line} --set write=level2-input --output input.npy")
    level, neuron, step = np.loadtxt(tmp_path / "spikes.csv", int, delimiter=",", skiprows=1).T
    spikes = np.zeros((100, 700), int)
    spikes[step[level == 1] - 1, neuron[level == 1]] = 1
    assert spikes.sum() > 500
    assert np.array_equal(np.load(tmp_path / "input.npy"), spikes @ weights)


@pytest.mark.parametrize("write", ["spikes", "level2-input", "voltages"])
def test_csv_and_npy_hold_the_same(warpmark, tmp_path, write):
    for name in ("out.csv", "out.npy"):
        warpmark(f"solve snn --size small --set write={write} --output {name}")
    array = np.load(tmp_path / "out.npy")
    table = np.loadtxt(tmp_path / "out.csv", array.dtype, delimiter=",", skiprows=1)
    assert np.array_equal(array.ravel(), table.ravel() if write == "spikes" else table[:, -1])


@pytest.mark.usefixtures("letters")
def test_run_times_and_checks_an_image(warpmark):
    cases = warpmark.json("run snn --variant cpu --input t.pbm --set templates=letters.pbm --rounds 1")[
        "cases"
    ]
    assert {(case["status"], case["result"]["character"]) for case in cases} == {("ok", 2)}


@pytest.mark.parametrize("command", ["solve", "run"])
@pytest.mark.parametrize(("model", "dt"), [("hodgkin-huxley", 0.1), ("wilson", 0.2)])
def test_an_unstable_time_step_is_refused(warpmark, command, model, dt):
    assert f"dt={dt} is unstable" in warpmark.refusal(f"{command} snn --set model={model} --set dt={dt}")


def test_a_neuron_that_runs_away_is_an_error(warpmark, tmp_path, variant):
    line = f"solve snn --variant {variant} --set model=hodgkin-huxley --set dt=0.05 --set currents=i.npy"
    np.save(tmp_path / "i.npy", [10, 20])
    assert warpmark.json(line)["result"]["level1_spikes"] > 5
    np.save(tmp_path / "i.npy", [10, -300])
    message = warpmark.refusal(f"{line} --output out.csv")
    assert "level-1 neuron 1" in message
    assert "unstable" in message
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.usefixtures("letters")
@pytest.mark.parametrize(
    ("line", "array", "message"),
    [
        ("--input bad.npy", np.ones(9), "not an image"),
        ("--input bad.npy", [[0, 1], [np.nan, 0]], "[1, 0] is not a finite number"),
        ("--input t.pbm --set templates=bad.npy", np.eye(24), "times a whole number"),
        ("--input t.pbm --set templates=bad.npy", [LETTERS["E"], 0 * LETTERS["E"]], "template 1"),
        ("--input t.pbm --set templates=bad.npy", np.tile(np.pad(np.ones((9, 9)), 10), (36, 1)), "square"),
        ("--set currents=bad.npy", [1, np.nan], "[1] is nan"),
        ("--set currents=bad.npy", [1e6], "from -1000 to 1000"),
        ("--set weights=bad.npy", [[1, 128]], "[0, 1] is 128"),
        ("--set weights=bad.npy", [[0.5]], "[0, 0]"),
        ("--set weights=bad.npy", [1, 2], "neurons x classes"),
        ("--set weights=bad.npy --set currents=bad.npy", np.ones((2, 3)), "for 2 neurons"),
    ],
)
def test_bad_input_is_named(warpmark, tmp_path, line, array, message):
    np.save(tmp_path / "bad.npy", array)
    refusal = " ".join(warpmark.refusal(f"solve snn {line}").split())
    assert "bad.npy" in refusal
    assert message in refusal
