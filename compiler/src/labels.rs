//! A model's labels, from its description and the options.

use std::collections::HashSet;

use corehum_engine::format::{LOGITS, Labels, Tensor};
use corehum_engine::limits::Limit;

use crate::description::Description;
use crate::error::ensure;
use crate::{Error, Options};

const CLASSES: Limit = Limit::new("the number of classes", 65_536);

pub fn choose(description: &Description, options: &Options, outputs: &[Tensor]) -> Result<Labels, Error> {
    // Logits with more than one long axis are no class scores.
    let logits = outputs.iter().find(|output| output.name == LOGITS && output.shape.contains(&output.size()));
    let classes = logits.map_or(0, Tensor::size);
    let names = match options.labels.as_ref().or(description.labels.as_ref()) {
        Some(names) => names.clone(),
        None if CLASSES.check(classes).is_ok() => (0..classes).map(|class| class.to_string()).collect(),
        None => return Ok(Labels::default()),
    };
    CLASSES.check(names.len())?;
    ensure!(logits.is_some() || names.is_empty(), "there are labels, but no output `{LOGITS}` with one value for each");
    ensure!(names.len() == classes, "{} labels were given; expected {classes}, one for each logit", names.len());
    let mut known = HashSet::new();
    for name in &names {
        ensure!(!name.trim().is_empty(), "a label is empty");
        ensure!(!name.contains(char::is_control), "label {name:?} holds a control character");
        ensure!(known.insert(name.as_str()), "label `{name}` appears twice");
    }

    let marked = |kind: &str, given: &Option<Vec<String>>, described: &[String]| {
        // When the options rename the labels, the description's marks follow their classes.
        let renamed = |label: &String| {
            let old = description.labels.as_ref().filter(|old| old.len() == classes && !known.contains(label.as_str()));
            old.and_then(|old| old.iter().position(|name| name == label)).map_or(label, |class| &names[class]).clone()
        };
        let marked = given.clone().unwrap_or_else(|| described.iter().map(renamed).collect());
        match marked.iter().find(|label| !known.contains(label.as_str())) {
            Some(label) => Err(Error::unknown(kind, label, names.iter().map(String::as_str))),
            None => Ok(marked),
        }
    };
    let healthy = marked("healthy label", &options.healthy, &description.healthy)?;
    let critical = marked("critical label", &options.critical, &description.critical)?;
    let healthy_set: HashSet<_> = healthy.iter().collect();
    if let Some(label) = critical.iter().find(|label| healthy_set.contains(label)) {
        return Err(Error::new(format_args!("label `{label}` cannot be both healthy and critical")));
    }
    Ok(Labels { names, healthy, critical })
}
