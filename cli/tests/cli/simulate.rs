use crate::Scratch;

const BRIEF: &str = "--recordings 2 --seconds 0.5";

#[test]
fn the_options_and_the_seed_decide_the_files() {
    let scratch = Scratch::new();
    let file = |folder: &str, options: &str| {
        scratch.run(&format!("simulate -o {folder} {BRIEF} {options}")).succeeds().prints("No result on these");
        scratch.read(&format!("{folder}/dc-bias/simulated-002.flac"))
    };
    let first = file("a", "--seed 0");
    assert_eq!(first, file("new/b", "--seed 0"));
    for (folder, options) in [("c", "--seed 1"), ("d", "--mains 60"), ("e", "--weather none")] {
        assert_ne!(first, file(folder, options));
    }
    assert_eq!(scratch.path("a").read_dir().unwrap().count(), 4);
}

#[test]
fn eval_scores_simulated_vibration() {
    let scratch = Scratch::new();
    scratch.run(&format!("simulate -o set {BRIEF} --sensor vibration --mains 60")).succeeds();
    scratch.run("eval weights/cwt-cnn-simulated.safetensors set").succeeds().prints("Of 24 windows: 100.0% right");
}

#[test]
fn a_fault_between_normal_running_raises_an_alarm_and_clears_it() {
    let scratch = Scratch::new();
    scratch.run("simulate -o set --sensor vibration --recordings 1 --seconds 2 --normal-around 2").succeeds();
    let watch = "watch weights/cwt-cnn-simulated.safetensors --raise-after 1 --clear-after 1 --json";
    let lines = scratch.run(&format!("{watch} --input set/discharge/simulated-001.flac")).succeeds().json_lines();
    let events: Vec<_> = lines.iter().filter(|line| line["kind"] == "fault").map(|line| &line["event"]).collect();
    assert_eq!(events, ["alarm", "clear"]);
}

#[test]
fn nothing_is_written_among_other_files_or_for_bad_options() {
    let scratch = Scratch::new();
    scratch.write("mine/normal/monday.wav", "mine");
    scratch.run(&format!("simulate -o mine {BRIEF}")).fails("not empty");
    assert_eq!(scratch.path("mine").read_dir().unwrap().count(), 1);
    scratch.run("simulate -o sum.plan").fails("cannot write sum.plan");
    for option in ["--seconds=0", "--seconds=nan", "--normal-around=1e9", "--recordings=0", "--mains=55", "--sensor=x"]
    {
        scratch.run(&format!("simulate -o new {option}")).fails("invalid value");
    }
    assert!(!scratch.path("new").exists());
}
