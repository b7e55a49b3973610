"""Okabe and Ito's colours, which stay distinct with every common colour blindness."""

BLUE, ORANGE, GREEN, SKY, PURPLE = "#0072B2", "#E69F00", "#009E73", "#56B4E9", "#CC79A7"
ACCENT = "#D55E00"  # marks ACL's choice: viridis lacks it, and it shows on a light or a dark page
GREY = "#8c8c8c"
