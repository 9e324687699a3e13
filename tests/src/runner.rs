//! Lists each test once for each kind of device, and runs it on a device of its own.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::process::{Command, ExitCode};
use std::sync::RwLock;

use clap::Parser;
use libtest_mimic::{Arguments, Completion, Failed, Trial};

use crate::harness::{Case, Company, Stop};
use crate::options::{Options, is_brief, setting};
use crate::sanitize;
use crate::way::{Device, Way};

/// Set for the process of a test that has its own.
const IS_CHILD: &str = "WARPFOLD_CHILD";

/// Runs the tests that the command line selects.
pub fn run(cases: &[Case]) -> ExitCode {
    let options = Options::parse();
    if options.sanitize && setting(sanitize::INSIDE) == 0 {
        return sanitize::run(&options);
    }
    // Held to the end, which spares each test the creation of a context.
    let gpu = Target::Gpu.open(0);
    let simulator = Target::Simulator.open(0);
    match &gpu {
        Ok(gpu) => eprintln!("The gpu:: and baseline:: tests run on {}.", gpu.name()),
        Err(reason) if setting("WARPFOLD_REQUIRE_GPU") != 0 => {
            eprintln!("error: WARPFOLD_REQUIRE_GPU is set, but {reason}");
            return ExitCode::FAILURE;
        }
        Err(reason) => eprintln!("The gpu:: and baseline:: tests are skipped: {reason}"),
    }
    if let Err(reason) = &simulator {
        eprintln!("The sim:: tests are skipped: {reason}");
    }

    let targets = [(Target::Simulator, &simulator), (Target::Gpu, &gpu), (Target::Baseline, &gpu)];
    let targets = if options.sanitize { &targets[1..2] } else { &targets };
    let trials = targets.iter().flat_map(|(target, device)| {
        let trials = cases.iter().flat_map(move |case| target.trials(case));
        trials.map(|trial| trial.with_ignored_flag(device.is_err()))
    });
    let arguments = Arguments { filter: None, ..options.libtest.clone() };
    libtest_mimic::run(&arguments, options.select(trials.collect())).exit_code()
}

fn run_in_child(name: &str) -> Result<Completion, Failed> {
    let mut suite = Command::new(std::env::current_exe()?);
    let output = suite.args(["--exact", name]).env(IS_CHILD, "1").output()?;
    let text = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
    if output.status.success() && text.contains(" 1 passed;") {
        return Ok(Completion::Completed);
    }
    Err(format!("the child process ended with {}:\n{text}", output.status).into())
}

#[derive(Clone, Copy)]
enum Target {
    Simulator,
    Gpu,
    /// A GPU running the kernels built for the oldest architecture.
    Baseline,
}

impl Target {
    /// The simulator is too slow to run each test in each way, so it mixes them within one run.
    fn trials(self, case: &Case) -> Vec<Trial> {
        match self {
            Self::Baseline if case.company != Company::Any => Vec::new(),
            _ if is_brief() => vec![self.trial(case, &[Way::Direct])],
            Self::Baseline => vec![self.trial(case, &[Way::Direct])],
            Self::Simulator if setting("WARPFOLD_EACH_WAY") == 0 => {
                vec![self.trial(case, case.ways)]
            }
            _ => case.ways.chunks(1).map(|way| self.trial(case, way)).collect(),
        }
    }

    fn trial(self, case: &Case, ways: &'static [Way]) -> Trial {
        let suffix = match ways {
            [Way::Borrowed] => "::borrowed",
            [Way::Graph] => "::graph",
            _ => "",
        };
        let prefix = match self {
            Self::Simulator => "sim",
            Self::Gpu => "gpu",
            Self::Baseline => "baseline",
        };
        let mut hasher = DefaultHasher::new();
        (&case.name, setting("WARPFOLD_SEED")).hash(&mut hasher);
        let (seed, body) = (hasher.finish(), case.body);
        let name = format!("{prefix}::{}{suffix}", case.name);
        let company = if matches!(self, Self::Simulator) { Company::Any } else { case.company };
        Trial::ignorable_test(name.clone(), move || {
            static TURN: RwLock<()> = RwLock::new(());
            // A guard that a failed test has poisoned holds the lock too.
            let _turn = match company {
                Company::None => (Some(TURN.write()), None),
                _ => (None, Some(TURN.read())),
            };
            if company == Company::OtherProcesses && setting(IS_CHILD) == 0 {
                return run_in_child(&name);
            }
            fastrand::seed(seed);
            match body(&Device::new(self.open(seed)?, ways)?) {
                Ok(()) => Ok(Completion::Completed),
                Err(Stop::Skipped(reason)) => Ok(Completion::ignored_with(reason)),
                Err(Stop::Failed(message)) => Err(Failed::from(message)),
            }
        })
    }

    #[cfg_attr(not(feature = "sim"), expect(unused_variables))]
    fn open(self, seed: u64) -> Result<warpfold::Device, String> {
        use warpfold::Device;
        let device: warpfold::Result<Device> = match self {
            #[cfg(feature = "sim")]
            Self::Simulator => {
                let config = warpfold_sim::Config { seed, ..Default::default() };
                let mut machine = warpfold_sim::Machine::new(config);
                // SAFETY: the kernels must tolerate it on a GPU, and this tests that they do.
                unsafe { machine.outlive_aborts() };
                Ok(Device::on_machine(machine))
            }
            #[cfg(not(feature = "sim"))]
            Self::Simulator => return Err("the suite was built without the `sim` feature".into()),
            #[cfg(feature = "cuda")]
            Self::Gpu => Device::new(setting("WARPFOLD_DEVICE")),
            #[cfg(feature = "cuda")]
            Self::Baseline => Device::with_baseline_kernels(setting("WARPFOLD_DEVICE")),
            #[cfg(not(feature = "cuda"))]
            _ => return Err("the suite was built without the `cuda` feature".into()),
        };
        device.map_err(|error| error.to_string())
    }
}
