//! A release gate: what keeps the located objects from counting as rolled out.

use super::distribution::{Located, LocatedTypes};
use super::error::ReadError;
use super::filter::ImagePattern;
use crate::workloads::distribution::{Distribution, ObjectCopy};
use crate::workloads::health::Health;

/// Every copy must be healthy, and every cluster must answer.
pub struct Gate {
    /// Every copy that has images must have one that matches.
    image: Option<ImagePattern>,
    /// Every cluster must have a copy.
    everywhere: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    Unhealthy,
    OtherImage,
    Absent,
    /// Says nothing of the release itself.
    NoAnswer,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Holdup {
    pub cluster: String,
    pub obstacle: Obstacle,
    pub cause: String,
}

impl Gate {
    pub fn new(image: Option<&str>, everywhere: bool) -> Result<Self, ReadError> {
        Ok(Self { image: image.map(ImagePattern::new).transpose()?, everywhere })
    }

    /// In order of cluster. A last known copy neither passes nor fails, and its cluster has not answered.
    pub fn holdups(&self, answer: &LocatedTypes) -> Vec<Holdup> {
        let mut holdups = Vec::new();
        for located in &answer.types {
            for (cluster, cause) in &located.omissions.missing {
                holdups.push(Holdup { cluster: cluster.clone(), obstacle: Obstacle::NoAnswer, cause: cause.clone() });
            }
            for distribution in &located.objects {
                let answered =
                    distribution.copies.iter().filter(|it| !located.omissions.missing.contains_key(&it.cluster));
                holdups.extend(answered.flat_map(|copy| self.holdups_of(copy, distribution, located)));
            }
        }

        holdups.sort();
        holdups.dedup();
        holdups
    }

    /// Whether an image is demanded and no copy has any, so that nothing shows the release.
    pub fn lacks_images(&self, answer: &LocatedTypes) -> bool {
        let mut copies = answer.types.iter().flat_map(|located| &located.objects).flat_map(Distribution::present);
        self.image.is_some() && copies.all(|copy| copy.images.is_empty())
    }

    fn holdups_of(&self, copy: &ObjectCopy, distribution: &Distribution, located: &Located) -> Vec<Holdup> {
        let object = located.resource.object_name(copy.name.as_ref().unwrap_or(&distribution.name));
        let holdup = |obstacle, cause| Holdup { cluster: copy.cluster.clone(), obstacle, cause };
        if copy.name.is_none() {
            return Vec::from_iter(self.everywhere.then(|| holdup(Obstacle::Absent, format!("it has no {object}"))));
        }

        let mut holdups = Vec::new();
        if self.image.as_ref().is_some_and(|pattern| !copy.images.is_empty() && !pattern.matches_any(&copy.images)) {
            holdups.push(holdup(Obstacle::OtherImage, format!("{object} has {}", copy.images.join(", "))));
        }
        if copy.status.health != Health::Healthy {
            let cause = format!("{object} is {}: {}", copy.status.health.name(), copy.status.reason);
            holdups.push(holdup(Obstacle::Unhealthy, cause));
        }
        holdups
    }
}
