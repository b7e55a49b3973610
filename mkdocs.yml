site_name: mali_gemm_lab
site_description: See what Arm Compute Library picks for a matrix product on Mali GPUs
# Links name files, so the site can be read from a folder with no server.
use_directory_urls: false
exclude_docs: /scripts/

theme:
  name: readthedocs
  # It would come from another host. Pygments colours the code while the site is built.
  highlightjs: false
extra_css: [site.css]

markdown_extensions:
  - codehilite: { guess_lang: false, noclasses: true }
  - toc: { permalink: "#" }

# With --strict, each of these warnings fails the build.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - index.md
  - tutorial.md
  - ideas.md
  - How-to guides:
      - how-to/set-up-a-device.md
      - how-to/use-the-notebooks.md
      - how-to/see-what-acl-chooses.md
      - how-to/choose-shapes.md
      - how-to/sweep-block-sizes.md
      - how-to/tune-a-model.md
      - how-to/hand-files-to-acl.md
      - how-to/ship-the-fastest-kernels.md
      - how-to/time-4-bit-layers.md
      - how-to/measure-on-a-phone.md
      - how-to/run-on-an-rk3588.md
      - how-to/check-register-use.md
      - how-to/time-your-own-kernel.md
      - how-to/keep-and-merge-results.md
      - how-to/compare-results.md
      - how-to/measure-on-many-boards.md
  - Reference:
      - reference/python.md
      - reference/command-line.md
      - reference/notebooks.md
      - reference/families.md
      - reference/devices.md
      - reference/remote-devices.md
      - reference/shapes.md
      - reference/results.md
      - reference/store.md
      - reference/heuristics.md
      - reference/mlgo.md
      - reference/tuner-files.md
  - Explanation:
      - explanation/lowering.md
      - explanation/measuring.md
      - explanation/gain.md
      - explanation/tuning.md
      - explanation/learning.md
      - explanation/compiler-figures.md
      - performance.md
      - architecture.md
