//! A model's labels, from its description and the options.

use std::collections::HashSet;

use corehum_engine::format::{LOGITS, Labels};
use corehum_engine::limits::Limit;

use crate::array::size_of_shape;
use crate::error::{Error, ensure};
use crate::graph::Graph;
use crate::options::Options;

const CLASSES: Limit = Limit::new("the number of classes", 65_536);

/// What a description says of the labels.
#[derive(Default)]
pub struct DescribedLabels {
    pub names: Option<Vec<String>>,
    pub healthy: Vec<String>,
    pub critical: Vec<String>,
}

impl DescribedLabels {
    /// The labels of `graph`. The options outrank the description.
    pub fn choose(&self, options: &Options, graph: &Graph) -> Result<Labels, Error> {
        let logits = graph.outputs().find(|&(name, shape)| name == LOGITS && holds_class_scores(shape));
        let classes = logits.map_or(0, |(_, shape)| size_of_shape(shape));
        let hint = |error| {
            Error::new(format_args!("{error}; if `{LOGITS}` holds no class scores, give that output another name"))
        };
        CLASSES.check(classes).map_err(hint)?;
        let numbered = || (0..classes).map(|class| class.to_string()).collect();
        let names = options.labels.as_ref().or(self.names.as_ref()).map_or_else(numbered, Vec::clone);
        CLASSES.check(names.len())?;
        ensure!(
            logits.is_some() || names.is_empty(),
            "there are labels, but no output `{LOGITS}` with one value for each"
        );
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
                let old = self.names.as_ref().filter(|old| old.len() == classes && !known.contains(label.as_str()));
                old.and_then(|old| old.iter().position(|name| name == label))
                    .map_or(label, |class| &names[class])
                    .clone()
            };
            let marked = given.clone().unwrap_or_else(|| described.iter().map(renamed).collect());
            match marked.iter().find(|label| !known.contains(label.as_str())) {
                Some(label) => Err(Error::unknown(kind, label, names.iter().map(String::as_str))),
                None => Ok(marked),
            }
        };
        let healthy = marked("healthy label", &options.healthy, &self.healthy)?;
        let critical = marked("critical label", &options.critical, &self.critical)?;
        let healthy_set: HashSet<_> = healthy.iter().collect();
        if let Some(label) = critical.iter().find(|label| healthy_set.contains(label)) {
            return Err(Error::new(format_args!("label `{label}` cannot be both healthy and critical")));
        }
        Ok(Labels { names, healthy, critical })
    }
}

/// An image has more than one long axis, and a signal such as `[1, time]` may be longer than any list of classes.
fn holds_class_scores(shape: &[usize]) -> bool {
    let size = size_of_shape(shape);
    shape.len() == 1 || (shape.contains(&size) && CLASSES.check(size).is_ok())
}
