//! Turns diagnoses over time into alarms.
