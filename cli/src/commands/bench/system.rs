//! The CPU, its clock and its throttling, where Linux reports them.

use std::{fs, path::Path};

use serde::Serialize;

/// The bits of the Raspberry Pi firmware's `get_throttled`. Sixteen places higher, each means "since it was last
/// cleared", and the kernel clears them every two seconds.
const THROTTLING: [&str; 4] = ["under-voltage", "frequency capped", "throttled", "soft temperature limit"];
const LATELY: &str = "in the last 2 s";

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct System {
    cpu: Option<String>,
    /// What the kernel asked for. A Pi's firmware throttles below that without telling it.
    clock_mhz: Option<f64>,
    max_clock_mhz: Option<f64>,
    governor: Option<String>,
    temperature_c: Option<f64>,
    /// Empty if the system reports that there is none.
    throttling: Option<Vec<String>>,
}

impl System {
    /// Reads `proc` and `sys` under `root`.
    pub fn read(root: &Path) -> Self {
        let text = |path: &str| Some(fs::read_to_string(root.join(path)).ok()?.trim().to_owned());
        let thousandths = |path: &str| Some(text(path)?.parse::<f64>().ok()? / 1e3);
        let cpuinfo = text("proc/cpuinfo").unwrap_or_default();
        let flags = text("sys/devices/platform/soc/soc:firmware/get_throttled");
        let flags = flags.and_then(|flags| u32::from_str_radix(flags.trim_start_matches("0x"), 16).ok());
        // Kernels without that file have a hardware monitor for one of its bits: a weak supply in the last poll.
        let supply_alarm = || {
            let monitors = (0..16).map(|number| format!("sys/class/hwmon/hwmon{number}"));
            let mut supplies =
                monitors.filter(|monitor| text(&format!("{monitor}/name")).as_deref() == Some("rpi_volt"));
            text(&format!("{}/in0_lcrit_alarm", supplies.next()?))?.parse().ok().map(|alarm: u32| alarm << 16)
        };
        Self {
            cpu: field(&cpuinfo, "Model").or(field(&cpuinfo, "model name")).map(str::to_owned),
            clock_mhz: thousandths("sys/devices/system/cpu/cpu0/cpufreq/scaling_cur_freq")
                .or_else(|| field(&cpuinfo, "cpu MHz")?.parse().ok()),
            max_clock_mhz: thousandths("sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq"),
            governor: text("sys/devices/system/cpu/cpu0/cpufreq/scaling_governor"),
            temperature_c: thousandths("sys/class/thermal/thermal_zone0/temp"),
            throttling: flags.or_else(supply_alarm).map(name_throttling),
        }
    }

    /// A heading and a line for each thing that is known.
    pub fn describe(&self) -> impl Iterator<Item = (&'static str, String)> {
        let clock = self.clock_mhz.map(|clock| {
            let most = self.max_clock_mhz.map(|most| format!(" of {most:.0} MHz"));
            let governor = self.governor.as_ref().map(|governor| format!(", governor {governor}"));
            format!("{clock:.0} MHz{} asked for{}", most.unwrap_or_default(), governor.unwrap_or_default())
        });
        let temperature = self.temperature_c.map(|degrees| format!("{degrees:.0} °C"));
        let throttling = self
            .throttling
            .as_ref()
            .map(|causes| if causes.is_empty() { format!("none {LATELY}") } else { causes.join(", ") });
        let lines =
            [("CPU", self.cpu.clone()), ("Clock", clock), ("Temperature", temperature), ("Throttling", throttling)];
        lines.into_iter().filter_map(|(heading, line)| Some((heading, line?)))
    }
}

/// The most resident memory that this process has had so far.
pub fn peak_memory_bytes() -> Option<usize> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    Some(field(&status, "VmHWM")?.strip_suffix(" kB")?.parse::<usize>().ok()? * 1_024)
}

/// The value in the first `name: value` line.
fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.lines().filter_map(|line| line.split_once(':')).find(|pair| pair.0.trim() == name).map(|pair| pair.1.trim())
}

fn name_throttling(flags: u32) -> Vec<String> {
    let causes =
        THROTTLING.iter().enumerate().filter_map(|(bit, cause)| match (flags >> bit & 1, flags >> (bit + 16) & 1) {
            (1, _) => Some(format!("{cause} now")),
            (_, 1) => Some(format!("{cause} {LATELY}")),
            _ => None,
        });
    causes.collect()
}

#[cfg(test)]
mod tests {
    use super::{Path, System, fs};

    fn write(root: &Path, files: &[(&str, &str)]) {
        for (name, text) in files {
            let path = root.join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
    }

    #[test]
    fn a_kernel_without_the_firmware_s_flags_still_shows_a_weak_supply() {
        let root = tempfile::tempdir().unwrap();
        let monitors = [("hwmon0/name", "cpu_thermal\n"), ("hwmon1/name", "rpi_volt\n")];
        write(&root.path().join("sys/class/hwmon"), &monitors);
        for (alarm, line) in [("0\n", "none in the last 2 s"), ("1\n", "under-voltage in the last 2 s")] {
            write(root.path(), &[("sys/class/hwmon/hwmon1/in0_lcrit_alarm", alarm)]);
            assert_eq!(System::read(root.path()).describe().collect::<Vec<_>>(), [("Throttling", line.to_owned())]);
        }
    }

    #[test]
    fn a_pi_on_a_weak_supply_shows_its_clock_and_throttling() {
        let root = tempfile::tempdir().unwrap();
        assert_eq!(System::read(root.path()), System::default());
        let files = [
            ("proc/cpuinfo", "processor\t: 0\nCPU part\t: 0xd08\n\nModel\t\t: Raspberry Pi 4 Model B Rev 1.4\n"),
            ("sys/devices/system/cpu/cpu0/cpufreq/scaling_cur_freq", "600000\n"),
            ("sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq", "1500000\n"),
            ("sys/devices/system/cpu/cpu0/cpufreq/scaling_governor", "ondemand\n"),
            ("sys/class/thermal/thermal_zone0/temp", "61322\n"),
            ("sys/devices/platform/soc/soc:firmware/get_throttled", "50001\n"),
        ];
        write(root.path(), &files);
        let lines: Vec<_> = System::read(root.path()).describe().map(|(_, line)| line).collect();
        let clock = "600 MHz of 1500 MHz asked for, governor ondemand";
        assert_eq!(
            lines,
            ["Raspberry Pi 4 Model B Rev 1.4", clock, "61 °C", "under-voltage now, throttled in the last 2 s"]
        );
    }
}
