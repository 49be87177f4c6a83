"""report: metrics, plots and a page, mirrored to MLflow."""

from stepsmith.pipeline import report, script

if __name__ == "__main__":
    script.main(report.run)
