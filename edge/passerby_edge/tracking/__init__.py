"""From detections to tracks that each stay on one person."""
