//! Statistics of raw samples, for the sensor check.
